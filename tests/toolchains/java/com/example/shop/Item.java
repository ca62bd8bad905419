package com.example.shop;

final class Item {
    final String name;
    private final int cents;

    Item(String name, int cents) {
        this.name = name;
        this.cents = cents;
    }

    int price() {
        return checked(cents) * 2;
    }

    String label() {
        return name;
    }

    private static int checked(int cents) {
        if (cents < 0) {
            throw new PriceException("a negative price");
        }
        return cents;
    }

    static final class PriceException extends RuntimeException {
        PriceException(String message) {
            super(message);
        }
    }
}
