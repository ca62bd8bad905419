package com.example.shop;

import java.util.ArrayList;
import java.util.List;

final class Cart {
    interface Measure {
        int of(Item item);
    }

    private final List<Item> items = new ArrayList<>();

    void add(Item item) {
        items.add(item);
    }

    Item find(String name) {
        for (Item item : items) {
            if (item.name.equals(name)) {
                return item;
            }
        }
        return null;
    }

    int total() {
        int sum = 0;
        for (Item item : items) {
            sum += item.price();
        }
        return sum;
    }

    int sum(Measure measure) {
        int sum = 0;
        for (Item item : items) {
            sum += measure.of(item);
        }
        return sum;
    }

    String describe(int count) {
        if (count > items.size()) {
            throw new IllegalArgumentException("too many");
        }
        return items.get(count).name;
    }

    String describe(String title) {
        if (title.isEmpty()) {
            throw new IllegalArgumentException("no title");
        }
        return title.concat(Integer.toString(total()));
    }

    int checkout() {
        try {
            return total();
        } catch (Item.PriceException cause) {
            throw new IllegalStateException("checkout failed", cause);
        }
    }

    @Override
    public String toString() {
        return Integer.toString(total());
    }

    int split(int ways) {
        if (ways == 0) {
            return items.size() / ways;
        }
        return split(ways - 1) + 1;
    }
}
