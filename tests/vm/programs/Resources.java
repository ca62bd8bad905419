import java.io.*;
import java.util.*;

public class Resources {
    static class Door implements AutoCloseable {
        final String name;
        Door(String name) {
            this.name = name;
            System.out.println("open " + name);
        }
        public void close() throws IOException {
            if (name.startsWith("bad"))
                throw new IOException(name);
            System.out.println("close " + name);
        }
    }
    public static void main(String[] args) {
        for (boolean fails : new boolean[] {false, true}) {
            try (Door a = new Door("bad a"); Door none = null; Door b = new Door("b"); Door c = new Door("bad c")) {
                if (fails)
                    throw new IllegalStateException(new Error("root"));
            } catch (Exception e) {
                System.out.println(e + " " + e.getCause() + " " + Arrays.toString(e.getSuppressed()));
            }
        }
    }
}
