public class Initialisation {
    static int say(String what) {
        System.out.println(what);
        return what.length();
    }
    static class Parent {
        static int p = say("parent");
        int f = say("parent field");
        Parent() {
            show();
        }
        void show() {
        }
    }
    static class Child extends Parent {
        static int c = say("child");
        int g = say("child field");
        void show() {
            say("g=" + g);
        }
    }
    static class Ping {
        static int value = Pong.value + say("ping");
    }
    static class Pong {
        static int value = Ping.value + say("pong!");
    }
    static class Broken {
        static int value = 1 / say("");
    }
    public static void main(String[] args) {
        say("inherited " + Child.p + " " + new Child[2].length);
        new Child().show();
        say(Ping.value + " " + Pong.value);
        for (int i = 0; i < 2; i++) {
            try {
                say("" + Broken.value);
            } catch (ExceptionInInitializerError e) {
                say(e.getCause().getClass().getName());
            } catch (NoClassDefFoundError e) {
                say("still broken");
            }
        }
    }
}
