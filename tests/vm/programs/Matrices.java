import java.util.*;

public class Matrices {
    public static void main(String[] args) {
        long[][][] cube = new long[2][3][2];
        cube[1][2][0] = Long.MIN_VALUE;
        Object[] mixed = {
            cube,           new char[] {'a', 'b'}, new boolean[1], new float[] {1.5f}, new short[][] {{-1}, null},
            new String[2][]};
        System.out.println(Arrays.deepToString(mixed) + Arrays.deepHashCode(mixed) +
                           Arrays.deepEquals(mixed, mixed.clone()));
        for (Object array : mixed)
            System.out.println(array.getClass().getName() + array.getClass().getSimpleName() +
                               (array instanceof Object[]));
        int[] digits = {3, 1, 4, 1, 5, 9, 2, 6};
        System.arraycopy(digits, 0, digits, 2, 5);
        Arrays.sort(digits);
        System.out.println(Arrays.toString(digits) + Arrays.binarySearch(digits, 2));
        try {
            System.out.println(new int[digits[0] - 2].length);
        } catch (NegativeArraySizeException e) {
            System.out.println("negative");
        }
        try {
            digits[digits[7] + 3]++;
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println("outside");
        }
    }
}
