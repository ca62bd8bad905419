import java.util.*;

public class OwnCollections {
    static class Squares extends AbstractList<Integer> {
        public Integer get(int i) {
            if (i >= size())
                throw new IndexOutOfBoundsException();
            return i * i;
        }
        public int size() {
            return 5;
        }
    }
    static class Cache extends LinkedHashMap<String, Integer> {
        Cache() {
            super(4, 0.75f, true);
        }
        protected boolean removeEldestEntry(Map.Entry<String, Integer> eldest) {
            return size() > 3;
        }
    }
    static class One extends AbstractMap<String, Integer> {
        public Set<Map.Entry<String, Integer>> entrySet() {
            return Collections.singleton(new SimpleEntry<>("k", 1));
        }
    }
    public static void main(String[] args) {
        List<Integer> squares = new Squares();
        System.out.println(squares + " " + squares.indexOf(9) + squares.equals(List.of(0, 1, 4, 9, 16)) +
                           squares.subList(1, 3).hashCode());
        try {
            squares.add(1);
        } catch (UnsupportedOperationException e) {
            System.out.println("fixed");
        }
        Cache cache = new Cache();
        for (String key : "a b c a d b e".split(" "))
            if (cache.get(key) == null)
                cache.put(key, cache.size());
        System.out.println(cache + " " + new One() + new One().get("k") + new One().keySet() +
                           new One().equals(Map.of("k", 1)));
        List<Integer> copy = new ArrayList<>(squares);
        try {
            for (Integer n : copy)
                copy.remove(n);
        } catch (ConcurrentModificationException e) {
            System.out.println("changed " + copy);
        }
        try {
            for (String key : cache.keySet())
                cache.get(key);
        } catch (ConcurrentModificationException e) {
            System.out.println("reordered");
        }
    }
}
