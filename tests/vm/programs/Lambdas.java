import java.util.*;
import java.util.function.*;

public class Lambdas {
    static <T> Function<T, T> twice(Function<T, T> f) {
        return f.andThen(f);
    }
    public static void main(String[] args) {
        long base = 1L << 40;
        Function<Long, Long> add = x -> x + base;
        System.out.println(twice(twice(add)).compose((String s) -> Long.parseLong(s)).apply("-5"));
        Predicate<String> empty = String::isEmpty;
        System.out.println(empty.negate().and(s -> s.length() < 3).or("long" ::equals).test("long"));
        Supplier<List<Integer>> make = ArrayList::new;
        List<Integer> list = make.get();
        Consumer<Integer> push = list::add;
        for (int i = 0; i < 4; i++)
            push.andThen(push).accept(i);
        list.replaceAll(x -> x * x);
        list.forEach(System.out::println);
        IntBinaryOperator most = Math::max;
        BiFunction<Integer, Integer, Integer> sum = Integer::sum;
        System.out.println(most.applyAsInt(3, 9) + " " + sum.andThen(Integer::toHexString).apply(200, 55));
        System.out.println(Optional.of("x").map(s -> s + s).filter(empty).orElseGet(() -> "none"));
    }
}
