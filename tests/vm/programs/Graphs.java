import java.util.*;

public class Graphs {
    public static void main(String[] args) {
        Random random = new Random(7);
        Map<Integer, List<int[]>> edges = new HashMap<>();
        for (int i = 0; i < 160; i++)
            edges.computeIfAbsent(random.nextInt(40) * 7, k -> new LinkedList<>())
                .add(new int[] {random.nextInt(40) * 7, random.nextInt(9)});
        TreeMap<Integer, Integer> distances = new TreeMap<>();
        PriorityQueue<int[]> queue = new PriorityQueue<>((a, b) -> a[1] - b[1]);
        queue.add(new int[] {0, 0});
        Deque<Integer> order = new ArrayDeque<>();
        while (!queue.isEmpty()) {
            int[] at = queue.poll();
            if (distances.putIfAbsent(at[0], at[1]) != null)
                continue;
            order.push(at[0]);
            for (int[] edge : edges.getOrDefault(at[0], Collections.emptyList()))
                queue.offer(new int[] {edge[0], at[1] + edge[1]});
        }
        System.out.println(edges.keySet() + "\n" + order + "\n" + distances.floorEntry(100) + distances.tailMap(200) +
                           distances.descendingMap());
    }
}
