package dev.secondwind.topology;

/** The broker's matching of a topic binding: {@code *} is one word, and {@code #} any number of words. */
public final class TopicPattern {

    private TopicPattern() {}

    public static boolean matches(String pattern, String routingKey) {
        String[] words = words(routingKey);
        // reached[i]: the pattern so far can match the first i words.
        boolean[] reached = new boolean[words.length + 1];
        reached[0] = true;
        for (String part : words(pattern)) {
            boolean[] next = new boolean[reached.length];
            for (int i = 0; i < next.length; i++) {
                next[i] = part.equals("#")
                        ? reached[i] || (i > 0 && next[i - 1])
                        : i > 0 && reached[i - 1] && (part.equals("*") || part.equals(words[i - 1]));
            }
            reached = next;
        }
        return reached[words.length];
    }

    private static String[] words(String key) {
        return key.isEmpty() ? new String[0] : key.split("\\.", -1);
    }
}
