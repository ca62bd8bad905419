import java.util.*;
import java.util.function.*;

public class Enums {
    enum Operator implements IntBinaryOperator {
        ADD("+") {
            public int applyAsInt(int a, int b) {
                return a + b;
            }
        },
        TIMES("*") {
            public int applyAsInt(int a, int b) {
                return a * b;
            }
        };
        final String sign;
        Operator(String sign) {
            this.sign = sign;
        }
    }
    enum Day { MON, TUE, WED, SUN }
    static String mood(Day day) {
        switch (day) {
        case MON:
            return "low";
        case SUN:
            return "high";
        default:
            return "flat";
        }
    }
    public static void main(String[] args) {
        for (Operator o : Operator.values())
            System.out.println(o + o.sign + o.ordinal() + o.applyAsInt(6, 7) + o.compareTo(Operator.TIMES));
        Map<Day, String> moods = new EnumMap<>(Day.class);
        for (String name : "SUN,MON,FRI,WED".split(",")) {
            try {
                moods.put(Day.valueOf(name), mood(Day.valueOf(name)));
            } catch (IllegalArgumentException e) {
                System.out.println("no " + name);
            }
        }
        System.out.println(moods + " " + EnumSet.of(Day.SUN, Day.TUE) + EnumSet.allOf(Day.class));
        System.out.println(Operator.ADD.getDeclaringClass() == Operator.class);
    }
}
