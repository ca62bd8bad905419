public class StringSwitch {
    static int kind(String word) {
        switch (word) {
        case "Aa":
            return 1; // "Aa" and "BB" share a hash code
        case "BB":
            return 2;
        case "":
        case "größe":
            return 3;
        default:
            return -word.length();
        }
    }
    static String sparse(int n) {
        switch (n) {
        case Integer.MIN_VALUE:
            return "least";
        case -7:
        case 100000:
            return "far";
        case Integer.MAX_VALUE:
            return "most";
        default:
            return "other";
        }
    }
    public static void main(String[] args) {
        for (String word : new String[] {"Aa", "BB", "C#", "", "größe", null}) {
            try {
                System.out.println(kind(word));
            } catch (NullPointerException e) {
                System.out.println("null");
            }
        }
        for (int n : new int[] {Integer.MIN_VALUE, -7, 0, 100000, Integer.MAX_VALUE})
            System.out.println(sparse(n));
    }
}
