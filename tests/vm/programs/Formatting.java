import java.util.Locale;

public class Formatting {
    public static void main(String[] args) {
        Object[] values = {0, -42, 1234567L, (byte)-1, 2.5, -0.125, 1e10, 0.15f, Double.NaN, "text", 'c', true, null};
        for (String format :
             ("%d|%5d|%-5d]|%05d|%,d|%+d|% " +
              "d|%(d|%x|%#X|%08x|%o|%s|%S|%8.2s|%b|%c|%f|%.0f|%.2f|%,12.1f|%+09.1f|%e|%.2E|%h|%2$s|%1$s%<s|%%%n").split(
                 "\\|")) {
            for (Object value : values) {
                try {
                    System.out.print(String.format(Locale.US, format, value) + ";");
                } catch (IllegalArgumentException e) {
                    System.out.print(e.getClass().getSimpleName() + ";");
                }
            }
            System.out.println();
        }
    }
}
