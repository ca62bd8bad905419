import java.util.*;

/** Items that lie about their order, and change the collection from every callback. Any exception is a fair answer. */
@SuppressWarnings({"unchecked", "rawtypes"})
public class Meddling implements Comparable {
    static final Random random = new Random(5);
    static Collection victim;
    static Map map;
    static int depth;

    static int meddle() {
        if (depth < 2 && random.nextInt(8) == 0)
            operate();
        return random.nextInt(3) - 1;
    }

    public int compareTo(Object other) {
        return meddle();
    }
    public boolean equals(Object other) {
        return meddle() == 0 && random.nextInt(4) == 0;
    }
    public int hashCode() {
        return meddle() * random.nextInt(40);
    }
    public String toString() {
        return "m" + meddle();
    }

    static void operate() {
        depth++;
        try {
            switch (random.nextInt(24)) {
            case 0:
                if (random.nextInt(4) == 0)
                    victim.clear();
                break;
            case 1:
                victim.remove(new Meddling());
                break;
            case 2:
                victim.removeIf(item -> meddle() == 0 && meddle() == 0);
                break;
            case 3:
                victim.toString();
                break;
            case 4:
                victim.hashCode();
                break;
            case 5:
                victim.contains(new Meddling());
                break;
            case 6:
                ((List)victim).sort(null);
                break;
            case 7:
                ((Queue)victim).poll();
                break;
            case 8:
                Collections.max(victim);
                break;
            case 9:
                Arrays.sort(victim.toArray());
                break;
            case 10:
                map.merge(new Meddling(), new Meddling(), (a, b) -> meddle() == 0 ? null : a);
                break;
            case 11:
                map.containsValue(new Meddling());
                break;
            case 12:
                ((NavigableMap)map).tailMap(new Meddling(), true).pollLastEntry();
                break;
            case 13:
                map.get(new Meddling());
                break;
            default:
                Object unused = map != null ? map.put(new Meddling(), new Meddling()) : victim.add(new Meddling());
            }
        } catch (RuntimeException fair) {
            // What matters is that the run goes on.
        } finally {
            depth--;
        }
    }

    public static void main(String[] args) {
        Object[] all = {new ArrayList(), new LinkedList(),    new ArrayList().subList(0, 0), new PriorityQueue(),
                        new TreeSet(),   new LinkedHashSet(), new LinkedHashMap(1, 1, true), new TreeMap()};
        for (Object each : all) {
            map = each instanceof Map ? (Map)each : null;
            victim = map != null ? map.keySet() : (Collection)each;
            for (int i = 0; i < 3000; i++)
                operate();
        }
        System.out.println("survived");
    }
}
