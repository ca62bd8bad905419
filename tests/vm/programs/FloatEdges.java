public class FloatEdges {
    public static void main(String[] args) {
        double[] values = {
            0.0,        -0.0,   0.1, -2.5, 1e7, 1e-3, 9.99e-4, 3e9, -1e19, Double.MIN_VALUE, Double.MAX_VALUE,
            Double.NaN, 1 / 0.0};
        for (double a : values) {
            System.out.println((int)a + " " + (long)a + " " + (int)(char)a + " " + (byte)a + " " + Math.round(a));
            System.out.println(a + " " + Float.floatToIntBits((float)a) + " " + (long)(float)a);
            for (double b : values) {
                float x = (float)a, y = (float)b;
                long bits = Double.doubleToLongBits(a / b) ^ Double.doubleToLongBits(a % b) ^
                            Double.doubleToLongBits(a * b - b);
                System.out.println(bits + " " + Float.floatToIntBits(x % y + x * y) + (a < b) + (a >= b) + (x > y) +
                                   (x != y));
            }
        }
    }
}
