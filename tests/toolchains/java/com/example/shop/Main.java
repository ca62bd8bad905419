package com.example.shop;

/** Each scenario throws. Its name is the argument, so that R8 cannot know what will happen. */
public class Main {
    static final class Rates {
        static final int[] STANDARD = {Integer.parseInt("seven")};
    }

    public static void main(String[] arguments) {
        int zero = arguments.length - 1;
        Cart cart = new Cart();
        cart.add(zero == 0 ? new Item("jam", zero - 1) : new Item("tea", zero));
        System.out.println(run(arguments[0], cart, zero));
    }

    private static Object run(String scenario, Cart cart, int zero) {
        switch (scenario) {
        case "inlined":
            return cart.total();
        case "lambda":
            return cart.sum(item -> item.price() + zero);
        case "reference":
            return cart.sum(Item::price);
        case "anonymous":
            return cart.sum(new Cart.Measure() {
                @Override
                public int of(Item item) {
                    return item.price() - zero;
                }
            });
        case "overload":
            return cart.describe(zero) + cart.describe("all");
        case "constructor":
            return new Payment.Card(zero).charge(zero);
        case "merged":
            return Payment.choose(zero).charge(zero);
        case "sibling":
            return Payment.choose(zero + 1).charge(zero);
        case "subclass":
            return new Payment.PaperLedger(zero).entry(zero);
        case "default":
            return Payment.choose(zero).refund(zero);
        case "receiver":
            return cart.find("tea").label();
        case "outline":
            return Labels.all(zero, cart);
        case "cause":
            return cart.checkout();
        case "initialiser":
            return Rates.STANDARD[zero];
        case "recursion":
            return cart.split(zero + 3);
        default:
            return cart.describe("none") + cart.describe(zero) + Labels.all(zero + 1, null) + cart.split(zero);
        }
    }
}
