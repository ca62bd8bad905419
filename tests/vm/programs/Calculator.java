public class Calculator {
    final String text;
    int at;
    Calculator(String text) {
        this.text = text.replace(" ", "") + ";";
    }
    boolean take(char c) {
        return text.charAt(at) == c && ++at > 0;
    }
    double sum() {
        double x = product();
        while (true)
            if (take('+'))
                x += product();
            else if (take('-'))
                x -= product();
            else
                return x;
    }
    double product() {
        double x = atom();
        while (true)
            if (take('*'))
                x *= atom();
            else if (take('/'))
                x /= atom();
            else
                return x;
    }
    double atom() {
        if (take('-'))
            return -atom();
        if (take('(')) {
            double x = sum();
            take(')');
            return x;
        }
        int start = at;
        while (Character.isLetterOrDigit(text.charAt(at)) || text.charAt(at) == '.')
            at++;
        return Double.parseDouble(text.substring(start, at));
    }
    public static void main(String[] args) {
        for (String line :
             new String[] {"0.1 + 0.2", "-(1 + 2) * 1e7 / 7", "1 / -0", "100 / 3f", "2 * x", "1..2", "+"}) {
            try {
                System.out.println(new Calculator(line).sum());
            } catch (NumberFormatException e) {
                System.out.println(e);
            }
        }
    }
}
