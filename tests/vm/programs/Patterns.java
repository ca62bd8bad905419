import java.util.*;
import java.util.regex.*;

public class Patterns {
    public static void main(String[] args) {
        String[] patterns = {
            ",",         "",     "\\s+",     "[,;]\\s*", "(\\d{1,3})\\.(\\d+)", "^a|c$",   "(?i)B+?", "(a|ab)(c|bcd)?",
            "[^a-c\\d]", "\\bb", "(?:a*)+b", "(.)\\1",   "a(?=b)|(?!a).",       "\\Q.\\E", "a*+a",    "(x)?b"};
        System.out.println("é🔑 中,文".replaceAll("[^,]\\s", "_") + Arrays.toString("é🔑 中,文".split("[,🔑]")));
        for (String pattern : patterns) {
            for (String text : new String[] {"", "a,b;  c,,", "10.25 abcd", "aabb c\n", " b_"}) {
                System.out.println(Arrays.toString(text.split(pattern)) + text.split(pattern, -1).length +
                                   text.split(pattern, 2).length);
                System.out.println(text.matches(pattern) + text.replaceAll(pattern, "<$0\\$>") +
                                   text.replaceFirst(pattern, ""));
                for (Matcher m = Pattern.compile(pattern).matcher(text); m.find();)
                    System.out.print(m.start() + "-" + m.end() + m.group(m.groupCount()));
            }
        }
    }
}
