public class IntegerEdges {
    public static void main(String[] args) {
        long[] values = {
            0, 1, -1, 31, 32, 65, -129, 65536, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};
        for (long a : values) {
            int x = (int)a;
            System.out.println((byte)x + " " + (short)x + " " + -x + " " + ~a + " " + (7 - x) + " " + x / -1 + " " +
                               x % 1000 + " " + (x >>> 3));
            for (long b : values) {
                int y = (int)b;
                System.out.println((x << y) + " " + (x >> y) + " " + (x >>> y) + " " + (a << y) + " " + (a >> y) + " " +
                                   (a >>> y) + " " + a * b);
                try {
                    System.out.println(a / b + " " + a % b + " " + x / y + " " + x % y);
                } catch (ArithmeticException e) {
                    System.out.println("zero");
                }
            }
        }
    }
}
