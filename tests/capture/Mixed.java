/** Java calls C, which calls Java, which calls C. Usage: Mixed LIBRARY MODE [FOLDER]. */
public class Mixed {
    static native void outer();
    static native void inner(boolean withPendingException);
    static native void fromUnattachedThread();
    static native int install(String folder);
    static native void crash();

    static String mode;
    static volatile Object nothing;

    static void callback() throws Exception {
        if (mode.equals("reflection"))
            Mixed.class.getDeclaredMethod("inner", boolean.class).invoke(null, false);
        else
            inner(mode.equals("pending")); // @callback
    }

    static void deep(int depth) {
        if (depth == 0)
            outer(); // @deep
        else
            deep(depth - 1);
    }

    static int endless(int depth) {
        return endless(depth + 1) + 1;
    }

    /** The VM learns of both through SIGSEGV. */
    static void useTheVmsOwnSignals() {
        int caught = 0;
        for (int i = 0; i < 2000; i++) {
            try {
                caught += nothing.hashCode();
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        try {
            endless(0);
        } catch (StackOverflowError expected) {
            System.out.println("survived " + caught);
        }
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        mode = arguments[1];
        if (mode.equals("unattached")) {
            fromUnattachedThread();
        } else if (mode.equals("crash")) {
            System.out.println("installed " + install(arguments[2]));
            useTheVmsOwnSignals();
            crash();
        } else {
            try {
                deep(mode.equals("deep") ? 600 : 0); // @main
            } catch (IllegalStateException kept) {
                System.out.println("kept: " + kept.getMessage());
            }
        }
    }
}
