import java.util.*;

public class WordCount {
    public static void main(String[] args) {
        String text = "the quick brown fox jumps over the lazy dog and the dog barks while the fox runs over a hill";
        for (Map<String, Integer> counts :
             List.<Map<String, Integer>>of(new HashMap<>(), new LinkedHashMap<>(), new TreeMap<>())) {
            for (String word : text.split(" "))
                counts.merge(word, 1, Integer::sum);
            System.out.println(counts + " " + counts.hashCode());
            List<Map.Entry<String, Integer>> rows = new ArrayList<>(counts.entrySet());
            rows.sort(Map.Entry.<String, Integer>comparingByValue().reversed().thenComparing(Map.Entry::getKey));
            System.out.println(rows.subList(0, 4));
            counts.values().removeIf(count -> count == 1);
            for (Map.Entry<String, Integer> row : counts.entrySet())
                row.setValue(row.getValue() * 10);
            System.out.println(counts.keySet() + " " + counts.values());
        }
    }
}
