public class DefaultMethods {
    interface Named {
        default String name() {
            return "named";
        }
        static String of(Named n) {
            return "<" + n.name() + ">";
        }
    }
    interface Left extends Named {
        default String name() {
            return wrap(Named.super.name());
        }
        private String wrap(String s) {
            return "left " + s;
        }
    }
    interface Right extends Named {}
    static class Diamond implements Right, Left {}
    static class Base {
        public String name() {
            return "base";
        }
    }
    static class ClassWins extends Base implements Left {}
    static class Both extends Diamond {
        public String name() {
            return super.name() + " and more";
        }
    }
    public static void main(String[] args) {
        for (Named n : new Named[] {new Diamond(), new ClassWins(), new Both(), new Right(){}})
            System.out.println(Named.of(n) + (n instanceof Left) + (n instanceof Base));
    }
}
