import java.util.*;
import java.util.function.*;
import java.util.regex.*;

/** Calls methods with seeded edge values, and prints each result and what became of the receiver and the arguments. */
@SuppressWarnings({"unchecked", "rawtypes"})
public class Sweep {
    static String compare(Comparator order, Object a, Object b) {
        try {
            return "" + order.compare(a, b);
        } catch (ClassCastException e) {
            return "cast";
        }
    }

    static String show(Object value) {
        try {
            if (value instanceof Iterator) {
                List<Object> rest = new ArrayList<>();
                ((Iterator)value).forEachRemaining(rest::add);
                return rest.toString();
            }
            if (value instanceof Comparator)
                return compare((Comparator)value, "b", "aa") +
                    compare((Comparator)value, Map.entry("a", "z"), Map.entry("b", "c"));
            if (value instanceof Function)
                return "" + ((Function)value).apply("a");
            if (value instanceof BiFunction)
                return "" + ((BiFunction)value).apply("a", "b");
            if (value instanceof Predicate)
                return "" + ((Predicate)value).test("a") + ((Predicate)value).test("bb");
            if (value instanceof TimeZone)
                return ((TimeZone)value).getID();
            if (value instanceof java.nio.ByteBuffer) {
                java.nio.ByteBuffer buffer = (java.nio.ByteBuffer)value;
                return Arrays.toString(buffer.array()) + buffer.position() + buffer.order() + buffer.limit();
            }
            if (value instanceof java.util.zip.CRC32)
                return "" + ((java.util.zip.CRC32)value).getValue();
            if (value instanceof java.security.MessageDigest)
                return Arrays.toString(((java.security.MessageDigest)value).digest());
            if (value instanceof StringTokenizer)
                return "" + ((StringTokenizer)value).countTokens();
            if (value instanceof Random)
                return "" + ((Random)value).nextInt();
            if (value instanceof Matcher)
                return ((Matcher)value).find() ? ((Matcher)value).group() : "no more";
            if (value instanceof Thread)
                return ((Thread)value).getName();
            if (value instanceof Throwable)
                return value + " " + ((Throwable)value).getCause() + ((Throwable)value).getSuppressed().length;
            if (value instanceof ThreadLocal)
                return "" + ((ThreadLocal)value).get();
            if (value instanceof Base64.Encoder)
                return ((Base64.Encoder)value).encodeToString(new byte[] {-1});
            if (value != null && value.getClass().isArray() && java.lang.reflect.Array.getLength(value) > 1000)
                return "hash " + Arrays.deepHashCode(new Object[] {value}); // its text takes too long under --gc-stress
            String text = Arrays.deepToString(new Object[] {value});
            return (text.startsWith("[java.") || text.startsWith("[Values")) && text.contains("@") ? "object" : text;
        } catch (RuntimeException e) {
            return e.getClass().getName();
        }
    }

    static String trial(String[] method) {
        Object receiver = method[3].equals("-") ? null : Values.present(method[3]);
        Object[] args = new Object[method.length - 4];
        for (int i = 0; i < args.length; i++)
            args[i] = Values.any(method[4 + i]);
        String result;
        try {
            result = show(Invoker.call(Integer.parseInt(method[0]), method[1], method[2], receiver, args));
        } catch (Throwable e) {
            result = "throws " +
                     (e instanceof IndexOutOfBoundsException ? "IndexOutOfBoundsException" : e.getClass().getName());
        }
        for (Object arg : args)
            result += " | " + show(arg);
        return result + " | " + show(receiver);
    }

    /** Takes the trial to start at and the last of each method, then for each method "ID OWNER SIGNATURE RECEIVER PARAMETER...". */
    public static void main(String[] args) {
        for (int at = 2; at < args.length; at++) {
            String[] method = args[at].split(" ");
            for (int n = at == 2 ? Integer.parseInt(args[0]) : 0; n <= Integer.parseInt(args[1]); n++) {
                Values.random = new Random(new Random(method[2].hashCode() * 1000L + n).nextLong());
                System.out.println(trial(method).replace("\n", "\\n").replace("\r", "\\r"));
            }
        }
    }
}
