import java.io.*;
import java.util.*;

public class KeptStackTraces {
    static void inner() {
        throw new IllegalArgumentException("inner");
    }
    static void outer() {
        try {
            inner();
        } catch (RuntimeException e) {
            RuntimeException wrapped = new RuntimeException("outer", e);
            wrapped.addSuppressed(new Error());
            throw wrapped;
        }
    }
    static int forever(int n) {
        return forever(n + 1) + 1;
    }
    public static void main(String[] args) {
        try {
            outer();
        } catch (RuntimeException e) {
            StringWriter text = new StringWriter();
            e.printStackTrace(new PrintWriter(text, true));
            System.out.print(text.toString().contains("Caused by: java.lang.IllegalArgumentException: inner\n\tat "));
            System.out.println(e.getStackTrace()[0].getClassName() + e.getStackTrace()[0].getMethodName());
            e.setStackTrace(new StackTraceElement[] {new StackTraceElement("a.B", "c", "B.kt", 3),
                                                     new StackTraceElement("d", "e", null, -1)});
            e.getCause().setStackTrace(Arrays.copyOfRange(e.getStackTrace(), 1, 2));
            e.getSuppressed()[0].setStackTrace(new StackTraceElement[] {new StackTraceElement("f", "g", "F.java", -2)});
            e.printStackTrace(System.out);
        }
        try {
            forever(0);
        } catch (StackOverflowError e) {
            System.out.println("deep");
        }
    }
}
