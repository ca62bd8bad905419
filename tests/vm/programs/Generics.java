import java.util.*;

public class Generics {
    static class Version implements Comparable<Version> {
        final int major, minor;
        Version(int major, int minor) {
            this.major = major;
            this.minor = minor;
        }
        public int compareTo(Version o) {
            return Comparator.<Version>comparingInt(v -> v.major).thenComparingInt(v -> v.minor).compare(this, o);
        }
        public boolean equals(Object o) {
            return o instanceof Version && compareTo((Version)o) == 0;
        }
        public int hashCode() {
            return Objects.hash(major, minor);
        }
        public String toString() {
            return major + "." + minor;
        }
    }
    @SuppressWarnings("unchecked")
    public static void main(String[] args) {
        List<Version> all = Arrays.asList(new Version(2, 1), new Version(1, 10), new Version(2, 1), new Version(1, 9));
        System.out.println(Collections.max(all) + " " + new HashSet<>(all) +
                           new TreeSet<>(all).headSet(new Version(2, 0)));
        List<String> polluted = (List<String>)(List<?>)all;
        try {
            System.out.println(polluted.get(0).length());
        } catch (ClassCastException e) {
            System.out.println("cast");
        }
        Object[] strings = new String[1];
        try {
            all.subList(0, 1).toArray(strings);
        } catch (ArrayStoreException e) {
            System.out.println("store");
        }
    }
}
