package com.example.shop;

/** In an app, call {@code Stacks.install(getFilesDir() + "/crashes")} from {@code Application.onCreate}. */
public final class Stacks {
    static {
        System.loadLibrary("shop");
    }

    /** Reports native crashes into the folder from now on. Returns 0 or an errno value. */
    public static native int install(String folder);

    /** This thread's native and Java frames. */
    public static native String here();

    /** Tries both on a desktop JVM. */
    public static void main(String[] arguments) {
        System.out.println("install: " + install(arguments[0]));
        System.out.print(here());
    }
}
