import java.util.*;

public class RandomOperations {
    public static void main(String[] args) {
        Random random = new Random(2024);
        List<Collection<Integer>> all = Arrays.asList(new ArrayList<>(), new LinkedList<>(), new ArrayDeque<>(),
                                                      new HashSet<>(), new HashSet<>(1, 2f), new LinkedHashSet<>(),
                                                      new TreeSet<>(Comparator.reverseOrder()), new PriorityQueue<>());
        for (Collection<Integer> items : all) {
            for (int step = 0; step < 400; step++) {
                int n = random.nextInt(200) * 100003, choice = random.nextInt(20);
                if (choice < 14)
                    items.add(n);
                else if (choice < 18)
                    items.remove(n);
                else if (choice < 19)
                    items.removeIf(x -> x % 31 == n % 31);
                else
                    for (Iterator<Integer> i = items.iterator(); i.hasNext();)
                        if (i.next() % 23 == n % 23)
                            i.remove();
                if (step % 50 == 49)
                    System.out.println(items + " " + new HashSet<>(items));
            }
        }
    }
}
