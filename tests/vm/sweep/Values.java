import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import java.util.regex.*;

/** Edge values by type. A class goes by its name without the package, and a primitive or an array by its descriptor. */
@SuppressWarnings({"unchecked", "rawtypes"})
public class Values {
    enum Day { MON, TUE, WED }

    static Random random;

    static <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    static Object oneOf(String types) {
        return present(pick(types.split(" ")));
    }

    static String word() {
        return pick("a", "b", "c", "Aa", "BB", "dd", "zebra", "q");
    }

    static String text() {
        return pick("", "a", "b", "A", "abcabc", " a\tb ", "a,b,,c,,", "Éa ß", "Привет", "中文", "x🔑y", "0", "-128",
                    "+7f", "128", "-2147483648", "2147483648", "9223372036854775807", "1.5e3", "-.5", "0x1p3", "NaN",
                    "1e", "TRUE", "utf-8", "UTF-16", "%s=%5s", "(a)|b+", "$1\\$", "YWI=", "YQ", "-_8=", "MON", "GMT",
                    "DAYS", "a+%C3%a9%2", "%41.b-c", "a..b");
    }

    static <C extends Collection> C filled(C items) {
        for (int n = random.nextInt(7); n > 0; n--)
            items.add(word());
        return items;
    }

    static <M extends Map> M filledMap(M map) {
        for (int n = random.nextInt(7); n > 0; n--)
            map.put(word(), word());
        return map;
    }

    static <I extends Iterator> I advanced(I iterator) {
        for (int n = random.nextInt(3); n > 0 && iterator.hasNext(); n--)
            iterator.next();
        return iterator;
    }

    static Object any(String type) {
        return type.length() > 1 && random.nextInt(16) == 0 ? null : present(type);
    }

    static Object primitive(char kind) {
        switch (kind) {
        case 'Z':
            return random.nextBoolean();
        case 'B':
            return (byte)(int)pick(0, 1, -1, 65, 97, 127, -128, 0xc3, 0xa9, 0xe2, 0xf0, 0x9f);
        case 'S':
            return (short)(int)pick(0, 1, -1, 300, 32767, -32768);
        case 'C':
            return pick('a', 'b', 'Z', '0', '9', ' ', '\t', '_', 'é', 'ÿ', 'ß', 'Ж', 'ω', '中', '\u00a0', '\u2003',
                        '\u007f', '\ud83d', '\udd11');
        case 'I':
            return pick(0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, -1, -7, 10, 16, 36, 97, 0x1f511, Integer.MIN_VALUE);
        case 'J':
            return pick(0L, 1L, -1L, 7L, -129L, 1L << 31, 1234567890123L, Long.MAX_VALUE, Long.MIN_VALUE);
        case 'F':
            return pick(0f, -0f, 0.5f, -2.5f, 0.1f, 1e7f, 0x1p31f, 1e-4f, Float.NaN, 1 / 0f, Float.MAX_VALUE,
                        Float.MIN_VALUE);
        default:
            return pick(0.0, -0.0, 0.5, 1.0, -1.0, -2.5, 0.49999999999999994, 123456.789, 1e-3, 0x1p62, 1e21,
                        Double.NaN, -1 / 0.0, Double.MAX_VALUE, Double.MIN_VALUE);
        }
    }

    static Object array(String element) {
        int length = random.nextInt(7);
        switch (element) {
        case "Z": {
            boolean[] a = new boolean[length];
            while (length-- > 0)
                a[length] = (Boolean)primitive('Z');
            return a;
        }
        case "B": {
            byte[] a = new byte[length];
            while (length-- > 0)
                a[length] = (Byte)primitive('B');
            return a;
        }
        case "S": {
            short[] a = new short[length];
            while (length-- > 0)
                a[length] = (Short)primitive('S');
            return a;
        }
        case "C": {
            char[] a = new char[length];
            while (length-- > 0)
                a[length] = (Character)primitive('C');
            return a;
        }
        case "I": {
            int[] a = new int[length];
            while (length-- > 0)
                a[length] = random.nextInt(5) - 1;
            return a;
        }
        case "J": {
            long[] a = new long[length];
            while (length-- > 0)
                a[length] = (Long)primitive('J');
            return a;
        }
        case "F": {
            float[] a = new float[length];
            while (length-- > 0)
                a[length] = (Float)primitive('F');
            return a;
        }
        case "D": {
            double[] a = new double[length];
            while (length-- > 0)
                a[length] = (Double)primitive('D');
            return a;
        }
        case "StackTraceElement":
            return new StackTraceElement[] {(StackTraceElement)any(element)};
        default:
            return filled(new ArrayList<String>()).toArray(new String[0]);
        }
    }

    static Object present(String type) {
        if (type.length() == 1)
            return primitive(type.charAt(0));
        if (type.startsWith("["))
            return array(type.substring(1));
        Object value = language(type);
        value = value != null ? value : collection(type);
        value = value != null ? value : map(type);
        return value != null ? value : function(type);
    }

    static Object language(String type) {
        switch (type) {
        case "Object":
            return random.nextInt(8) > 0 ? word() : oneOf("I ArrayList HashSet HashMap Map$Entry");
        case "Count":
            return random.nextInt(5) - 1;
        case "Anything":
            return oneOf("[I [I [Object [Object [B Object");
        case "String":
            return text();
        case "CharSequence":
            return oneOf("String StringBuilder");
        case "StringBuilder":
            return new StringBuilder(text());
        case "StringBuffer":
            return new StringBuffer(text());
        case "Boolean":
        case "Byte":
        case "Short":
        case "Character":
        case "Integer":
        case "Float":
        case "Double":
            return primitive(type.equals("Boolean") ? 'Z' : type.charAt(0));
        case "Long":
            return primitive('J');
        case "Number":
            return oneOf("I J D");
        case "Class":
            return pick(String.class, int.class, int[][].class, String[].class, List.class, Number.class, Object.class,
                        Day.class, Day.class);
        case "Enum":
            return pick(Day.values());
        case "Throwable": {
            Throwable thrown = pick(new Error(), new IOException(text()), new RuntimeException(new Error("root")));
            for (Throwable t = thrown; t != null; t = t.getCause())
                t.setStackTrace(new StackTraceElement[] {(StackTraceElement)present("StackTraceElement")});
            return thrown;
        }
        case "StackTraceElement":
            return new StackTraceElement("x.Y", word(), "Y.java", pick(-2, -1, 7));
        case "Thread":
            return Thread.currentThread();
        case "ThreadLocal":
            return new ThreadLocal<>();
        case "Locale":
            return pick(Locale.ROOT, Locale.US, Locale.UK, Locale.ENGLISH, Locale.CHINA);
        case "Charset":
            return pick(StandardCharsets.UTF_8, StandardCharsets.UTF_8, StandardCharsets.US_ASCII,
                        StandardCharsets.ISO_8859_1, StandardCharsets.UTF_16, StandardCharsets.UTF_16LE);
        case "OutputStream":
        case "ByteArrayOutputStream": {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            out.write(65);
            return out;
        }
        case "Writer":
        case "StringWriter":
            return new StringWriter();
        case "PrintWriter": {
            Writer text = new StringWriter();
            return new PrintWriter(text) {
                public String toString() {
                    return text.toString();
                }
            };
        }
        case "Base64$Encoder":
            return pick(Base64.getEncoder(), Base64.getUrlEncoder());
        case "Base64$Decoder":
            return pick(Base64.getDecoder(), Base64.getUrlDecoder());
        case "Pattern":
            return Pattern.compile(pick("(a)|b", ",", "[a-c]*", "(-)?(\\d+)"));
        case "Matcher": {
            Matcher matcher = ((Pattern)present("Pattern")).matcher(text());
            matcher.find();
            return matcher;
        }
        case "TimeUnit":
            return pick(java.util.concurrent.TimeUnit.values());
        case "TimeZone":
            return TimeZone.getTimeZone(pick("GMT", "UTC"));
        case "Random":
            return new Random(random.nextLong());
        case "Optional":
            return Optional.ofNullable(pick("a", "bb", null));
        case "AtomicBoolean":
            return new AtomicBoolean(random.nextBoolean());
        case "AtomicInteger":
            return new AtomicInteger((Integer)primitive('I'));
        case "AtomicLong":
            return new AtomicLong((Long)primitive('J'));
        case "AtomicReference":
            return new AtomicReference(word());
        default:
            return null;
        }
    }

    static Object collection(String type) {
        switch (type) {
        case "Iterable":
        case "Collection":
        case "AbstractCollection":
            return oneOf("List Set ArrayDeque PriorityQueue AbstractMap$Values");
        case "List":
        case "AbstractList":
            return oneOf("ArrayList ArrayList LinkedList AbstractList$SubList");
        case "Set":
        case "AbstractSet":
            return oneOf("HashSet LinkedHashSet AbstractMap$KeySet");
        case "ArrayList":
            return filled(new ArrayList());
        case "LinkedList":
            return filled(new LinkedList());
        case "Vector":
        case "Stack":
            return filled(new Stack());
        case "ArrayDeque":
            return filled(new ArrayDeque());
        case "PriorityQueue":
            return filled(new PriorityQueue());
        case "HashSet":
            return filled(new HashSet());
        case "LinkedHashSet":
            return filled(new LinkedHashSet());
        case "SortedSet":
        case "TreeSet":
            return filled(new TreeSet(pick(null, String.CASE_INSENSITIVE_ORDER)));
        case "EnumSet":
            return EnumSet.of(Day.WED, pick(Day.values()));
        case "AbstractList$SubList": {
            List list = filled(new ArrayList(List.of("x", "y")));
            return list.subList(1, list.size() - 1);
        }
        case "Arrays$ArrayList":
            return Arrays.asList(word(), word());
        case "Collections$EmptyList":
            return Collections.emptyList();
        case "Collections$SingletonList":
            return Collections.singletonList(word());
        case "Collections$CopiesList":
            return Collections.nCopies(3, word());
        case "Collections$SingletonSet":
            return pick(Collections.singleton(word()), Collections.emptySet());
        case "Collections$UnmodifiableCollection":
            return Collections.unmodifiableCollection((Collection)present("Collection"));
        case "Collections$UnmodifiableList":
            return pick(Collections.unmodifiableList((List)present("List")), List.of(word(), word(), word()));
        case "Collections$UnmodifiableSet":
            return Collections.unmodifiableSet((Set)present("Set"));
        case "Iterator":
            return advanced(((Iterable)present("Iterable")).iterator());
        case "AbstractList$ListItr":
            return advanced(((List)present("List")).listIterator());
        case "Collections$ProjectedIterator":
            return advanced(((List)present("Collections$UnmodifiableList")).listIterator());
        case "ArrayDeque$DeqIterator":
            return advanced(
                pick(filled(new ArrayDeque()).descendingIterator(), filled(new PriorityQueue()).iterator()));
        default:
            return null;
        }
    }

    static Object map(String type) {
        switch (type) {
        case "Map":
        case "AbstractMap":
            return oneOf("HashMap LinkedHashMap TreeMap");
        case "HashMap":
            return filledMap(new HashMap(random.nextInt(5)));
        case "LinkedHashMap":
            return filledMap(new LinkedHashMap(4, 1, random.nextBoolean()));
        case "ConcurrentHashMap":
            return new ConcurrentHashMap(pick(Map.of(), Map.of("a", "b")));
        case "SortedMap":
        case "TreeMap":
            return filledMap(new TreeMap(pick(null, Comparator.reverseOrder())));
        case "EnumMap": {
            Map map = new EnumMap(Day.class);
            map.put(pick(Day.values()), word());
            return map;
        }
        case "Collections$UnmodifiableMap":
            return Collections.unmodifiableMap((Map)present("Map"));
        case "Collections$SingletonMap":
            return pick(Collections.singletonMap(word(), word()), Collections.emptyMap());
        case "Map$Entry":
        case "AbstractMap$SimpleEntry":
            return new AbstractMap.SimpleEntry(word(), pick("a", null));
        case "AbstractMap$SimpleImmutableEntry":
            return new AbstractMap.SimpleImmutableEntry(word(), word());
        case "AbstractMap$KeySet":
            return filledMap(new HashMap()).keySet();
        case "AbstractMap$Values":
            return filledMap(new HashMap()).values();
        case "AbstractMap$EntrySet":
            return ((Map)present("Map")).entrySet();
        case "TreeMap$KeySet": {
            TreeMap map = filledMap(new TreeMap());
            return pick(map.descendingKeySet(), map.subMap("BB", false, "q", true).navigableKeySet());
        }
        case "HashMap$EntryIterator":
            return advanced(filledMap(new HashMap()).entrySet().iterator());
        case "TreeMap$EntryIterator":
            return advanced(filledMap(new TreeMap()).descendingMap().entrySet().iterator());
        default:
            return null;
        }
    }

    static Object function(String type) {
        switch (type) {
        case "Comparator":
            return Values.<Comparator<Object>>pick(
                (a, b) -> ("" + a).length() - ("" + b).length(), (a, b) -> ("" + b).compareTo("" + a));
        case "String$CaseInsensitiveComparator":
            return String.CASE_INSENSITIVE_ORDER;
        case "Function":
        case "UnaryOperator":
            return Values.<UnaryOperator<Object>>pick(a -> a + "!", a -> null, a -> a);
        case "BiFunction":
            return Values.<BiFunction>pick((a, b) -> a + "+" + b, (a, b) -> null);
        case "Predicate":
            return Values.<Predicate>pick(a -> ("" + a).length() == 1, a -> false);
        case "Supplier":
            return (Supplier)() -> new Error("supplied");
        case "Consumer":
        case "BiConsumer":
            return new Recorder();
        case "ToIntFunction":
            return (ToIntFunction)a -> ("" + a).length();
        case "ToLongFunction":
            return (ToLongFunction)a -> - ("" + a).length();
        case "ToDoubleFunction":
            return (ToDoubleFunction)a -> 1.0 / ("" + a).length();
        case "IntUnaryOperator":
            return (IntUnaryOperator)a -> a * a;
        default:
            throw new AssertionError("no values of " + type);
        }
    }

    static class Recorder implements Consumer, BiConsumer {
        String seen = "";
        public void accept(Object a) {
            seen += a + ";";
        }
        public void accept(Object a, Object b) {
            seen += a + "=" + b + ";";
        }
        public String toString() {
            return seen;
        }
    }
}
