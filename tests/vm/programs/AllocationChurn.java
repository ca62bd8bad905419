import java.util.*;

public class AllocationChurn {
    static class Tree {
        Tree left, right;
        long[] payload = {1, 2};
        Tree(int depth) {
            if (depth > 0) {
                left = new Tree(depth - 1);
                right = new Tree(depth - 1);
            }
        }
        long sum() {
            return payload[1] + (left == null ? 0 : left.sum() + right.sum());
        }
    }
    public static void main(String[] args) {
        Tree kept = new Tree(6);
        Map<Integer, String> recent = new HashMap<>();
        long sum = 0;
        for (int i = 0; i < 1500; i++) {
            sum += new Tree(2).sum() + new byte[100000].length;
            recent.put(i % 50, "item " + i);
        }
        System.out.println(sum + " " + kept.sum() + " " + recent);
    }
}
