package com.example.shop;

import java.util.Collections;
import java.util.Map;

/** The shop in Java, with the same bug: nothing checks that an item is on the price list. */
public class Shop {
    static class NotForSale extends RuntimeException {
        NotForSale(String item) {
            super(item + " is not for sale");
        }
    }

    static class PriceList {
        private final Map<String, Integer> cents = Collections.singletonMap("tea", 450);

        int priceOf(String item) {
            if (!cents.containsKey(item))
                throw new NotForSale(item);
            return cents.get(item);
        }
    }

    static class Cart {
        private final PriceList prices = new PriceList();
        long total;

        void add(String item) {
            add(item, 1);
        }

        void add(String item, int count) {
            total += (long) prices.priceOf(item) * count;
        }
    }

    public static void main(String[] items) {
        Cart cart = new Cart();
        try {
            for (String item : items)
                cart.add(item);
        } catch (RuntimeException cause) {
            throw new IllegalStateException("checkout failed", cause);
        }
        System.out.println(cart.total + " cents");
    }
}
