public class NestedFinally {
    static StringBuilder log = new StringBuilder();
    static int run(int mode) {
        try {
            for (int i = 0; i < 3; i++) {
                try {
                    try {
                        if (mode == 0)
                            continue;
                        if (mode == 1)
                            break;
                        if (mode == 2)
                            return i;
                        throw mode == 3 ? new IllegalStateException("three") : new ArithmeticException("more");
                    } finally {
                        log.append('a');
                        if (mode == 5)
                            throw new UnsupportedOperationException("replaced");
                    }
                } catch (IllegalStateException | UnsupportedOperationException e) {
                    log.append(e.getMessage());
                } finally {
                    log.append('b');
                }
            }
        } finally {
            synchronized (log) {
                log.append('c');
            }
            if (mode == 6)
                return 66;
        }
        return -1;
    }
    public static void main(String[] args) {
        for (int mode = 0; mode < 7; mode++) {
            try {
                System.out.println(run(mode));
            } catch (RuntimeException e) {
                System.out.println(e);
            }
            System.out.println(log);
            log.setLength(0);
        }
    }
}
