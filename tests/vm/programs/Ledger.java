import java.util.*;

/** Nested, inner and anonymous classes around static and instance state, with custom exceptions. */
public class Ledger {
    static class Overdrawn extends Exception {
        final long missing;
        Overdrawn(long missing) { super("short by " + missing); this.missing = missing; }
    }
    interface Visitor<R> { R visit(Account account); }
    enum Kind { CHECKING, SAVINGS }
    static int opened;
    class Account implements Comparable<Account> {
        final int id = ++opened;
        final Kind kind;
        long cents;
        Account(Kind kind, long cents) { this.kind = kind; this.cents = cents; accounts.add(this); }
        void take(long amount) throws Overdrawn {
            if (amount > cents) throw new Overdrawn(amount - cents);
            cents -= amount;
        }
        public int compareTo(Account other) { return Long.compare(cents, other.cents); }
        public String toString() { return String.format("#%03d %-8s %,10.2f", id, kind, cents / 100.0); }
    }
    final List<Account> accounts = new ArrayList<>();

    public static void main(String[] args) {
        Ledger ledger = new Ledger();
        Account first = ledger.new Account(Kind.CHECKING, 123456);
        ledger.new Account(Kind.valueOf("SAVINGS"), 99);
        try { first.take(200000); } catch (Overdrawn e) {
            System.out.println(e.getMessage() + " " + e.missing + " " + e.getStackTrace().length / 100);
        }
        Visitor<String> visitor = new Visitor<String>() { public String visit(Account a) { return "<" + a + ">"; } };
        Collections.sort(ledger.accounts);
        for (ListIterator<Account> it = ledger.accounts.listIterator(); it.hasNext();)
            System.out.printf("%d: %s%n", it.nextIndex(), visitor.visit(it.next()));
        System.out.println(Collections.max(ledger.accounts).id + " " + EnumSet.allOf(Kind.class));
        int[][][] cube = new int[3][4][5];
        search:
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 4; j++) {
                if (j > i) continue search;
                if (i + j == 4) break search;
                cube[i][j][i + j] = (byte) (i * 100 + j) + (char) -j;
            }
        System.out.println(Arrays.deepToString(cube) + depth(5000));
    }
    static long depth(int n) { return n == 0 ? 1 : depth(n - 1) * 31 + n; }
}
