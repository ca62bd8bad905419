import java.util.concurrent.atomic.*;

public class Boxes {
    static class Point implements Cloneable {
        int x = 3;
        long y = -4;
        String label = "p";
        public Point clone() {
            try {
                return (Point)super.clone();
            } catch (CloneNotSupportedException e) {
                throw new AssertionError(e);
            }
        }
    }
    public static void main(String[] args) {
        for (int n : new int[] {-128, 0, 127})
            System.out.println(new Object[] {n}[0] == Integer.valueOf(n));
        for (Number n : new Number[] {(byte)-3, (short)300, 70000, 1L << 40, 2.75f, -1e20, new AtomicLong(9)})
            System.out.println(n + " " + n.byteValue() + " " + n.intValue() + " " + n.longValue() + " " +
                               n.doubleValue() + n.equals(70000));
        Point first = new Point(), second = first.clone();
        second.x++;
        System.out.println(first.x + " " + second.x + second.y + second.label +
                           (new String("p").intern() == first.label));
        AtomicInteger counter = new AtomicInteger(Integer.MAX_VALUE);
        System.out.println(counter.incrementAndGet() + " " + counter.compareAndSet(0, 1));
    }
}
