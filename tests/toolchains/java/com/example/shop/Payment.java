package com.example.shop;

/** R8 merges Card with Cash, which are alike, and Ledger into its only subclass. */
interface Payment {
    int charge(int cents);

    default int refund(int cents) {
        return -charge(cents);
    }

    static Payment choose(int kind) {
        return kind == 0 ? new Card(kind + 1) : new Cash(kind);
    }

    final class Card implements Payment {
        private final int limit;

        Card(int limit) {
            if (limit == 0) {
                throw new IllegalArgumentException("a card without a limit");
            }
            this.limit = limit;
        }

        @Override
        public int charge(int cents) {
            return limit / cents;
        }
    }

    final class Cash implements Payment {
        private final int coins;

        Cash(int coins) {
            this.coins = coins;
        }

        @Override
        public int charge(int cents) {
            return coins % cents;
        }
    }

    abstract class Ledger {
        abstract int pages();

        int entry(int index) {
            int[] entries = new int[pages()];
            return entries[index];
        }
    }

    final class PaperLedger extends Ledger {
        private final int pages;

        PaperLedger(int pages) {
            this.pages = pages;
        }

        @Override
        int pages() {
            return pages;
        }
    }
}
