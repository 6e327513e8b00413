package dev.secondwind.operations.job;

import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.springframework.util.Assert;

/** A browser's text area turns each CRLF and CR into LF. This gives an edit the original's line breaks back. */
final class LineBreaks {

    private static final Pattern BREAK = Pattern.compile("\r\n?|\n");

    private LineBreaks() {}

    /** An edit with a CR in it was made by something that keeps them, and stays as it is. */
    static String restore(String edited, String original) {
        if (edited.indexOf('\r') >= 0 || original.indexOf('\r') < 0) {
            return edited;
        }
        List<String> breaks =
                BREAK.matcher(original).results().map(MatchResult::group).toList();
        List<String> was = List.of(BREAK.split(original, -1));
        List<String> is = List.of(BREAK.split(edited, -1));
        int common = Math.min(was.size(), is.size());
        int head = 0;
        while (head < common - 1 && was.get(head).equals(is.get(head))) {
            head++;
        }
        int tail = 0;
        while (head + tail < common && was.get(was.size() - 1 - tail).equals(is.get(is.size() - 1 - tail))) {
            tail++;
        }
        // Between the lines that stayed at the head and at the tail are those that were replaced.
        List<String> replaced = breaks.subList(head, Math.min(breaks.size(), was.size() - tail));
        int added = is.size() - was.size();
        Assert.isTrue(
                Set.copyOf(replaced).size() <= 1
                        || head + tail == is.size()
                        || !shifts(was.subList(head, was.size() - tail), is.subList(head, is.size() - tail)),
                "The body mixes kinds of line break, and the edit adds, removes or moves lines among them, so they cannot "
                        + "be kept. Change lines only in place, or send the body with its line breaks through the API");
        StringBuilder out = new StringBuilder(is.get(0));
        for (int i = 0; i < is.size() - 1; i++) {
            int source =
                    added == 0 || i < head ? i : i >= is.size() - tail ? i - added : Math.min(head, breaks.size() - 1);
            out.append(breaks.get(source)).append(is.get(i + 1));
        }
        return out.toString();
    }

    private static boolean shifts(List<String> was, List<String> is) {
        Set<String> old = Set.copyOf(was);
        return was.size() != is.size()
                || IntStream.range(0, is.size())
                        .anyMatch(i -> !is.get(i).equals(was.get(i)) && old.contains(is.get(i)));
    }
}
