/** Programs for bench/interpreter.py. Each prints a number, which both machines must agree on. */
public class Work {
    interface Shape {
        int area();
    }

    static final class Square implements Shape {
        int side = 3;

        public int area() {
            return side * side;
        }
    }

    static final class Oblong implements Shape {
        int width = 2, height = 5;

        public int area() {
            return width * height;
        }
    }

    static final class Node {
        final Node left, right;

        Node(int depth) {
            left = depth == 0 ? null : new Node(depth - 1);
            right = depth == 0 ? null : new Node(depth - 1);
        }

        int count() {
            return left == null ? 1 : 1 + left.count() + right.count();
        }
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static long interfaces() {
        Shape[] shapes = {new Square(), new Oblong(), new Oblong(), new Square()};
        long sum = 0;
        for (int i = 0; i < 20_000_000; i++) sum += shapes[i & 3].area();
        return sum;
    }

    static long sieve() {
        long primes = 0;
        for (int round = 0; round < 30; round++) {
            boolean[] isComposite = new boolean[1_000_000];
            for (int i = 2; i < isComposite.length; i++) {
                if (isComposite[i]) continue;
                primes++;
                for (int j = 2 * i; j < isComposite.length; j += i) isComposite[j] = true;
            }
        }
        return primes;
    }

    static long wide() {
        long state = 1;
        double sum = 0;
        for (int i = 0; i < 30_000_000; i++) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            sum += (state >>> 40) * 0.5;
        }
        return state ^ (long) sum;
    }

    static long trees() {
        long nodes = 0;
        for (int round = 0; round < 200; round++) nodes += new Node(14).count();
        return nodes;
    }

    static long strings() {
        long hash = 0;
        for (int round = 0; round < 200_000; round++) {
            String text = new StringBuilder("line number ").append(round).toString();
            for (int i = 0; i < text.length(); i++) hash = hash * 31 + text.charAt(i);
        }
        return hash;
    }

    static long run(String name) {
        switch (name) {
            case "recursion": return fibonacci(37);
            case "interfaces": return interfaces();
            case "sieve": return sieve();
            case "wide": return wide();
            case "trees": return trees();
            default: return strings();
        }
    }

    public static void main(String[] args) {
        System.out.println(run(args[0]));
    }
}
