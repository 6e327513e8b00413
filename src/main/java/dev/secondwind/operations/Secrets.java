package dev.secondwind.operations;

import dev.secondwind.envelope.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Masks values whose names look secret. It works on text and not on a parsed tree, as the JSON in a dead letter is often
 * broken, and exceptions quote parts of it.
 */
final class Secrets {

    static final String MASK = "******";

    private static final List<String> WORDS = List.of(
            "password",
            "passwd",
            "passphrase",
            "pwd",
            "secret",
            "token",
            "credential",
            "authorization",
            "cookie",
            "apikey",
            "accesskey",
            "privatekey",
            "signature",
            "sessionid",
            "jwt",
            "cardnumber",
            "creditcard",
            "cvv",
            "cvc");
    private static final String SEPARATORS = ":=>";
    private static final int LONGEST_NAME = 100;
    private static final int MOST_NAMES = 1_000;

    /** A secret value's place in a text, with its quotes or brackets. */
    private record Span(String name, int start, int end, String masked) {}

    private final List<String> words;

    Secrets(List<String> more) {
        this.words = Stream.concat(WORDS.stream(), more.stream().map(Secrets::letters))
                .filter(word -> !word.isEmpty())
                .toList();
    }

    boolean isSecret(String name) {
        String letters = letters(name);
        for (String word : words) {
            if (letters.contains(word)) {
                return true;
            }
        }
        return false;
    }

    /** Masks {@code "name": value}, {@code name=value} and {@code <name>value}. */
    String mask(String text) {
        return replace(text, Span::masked);
    }

    /** Puts the original's secrets back where an edit of its masked text has left the mask. */
    String unmask(String edited, String original) {
        Map<String, List<Span>> before = spans(original).stream().collect(Collectors.groupingBy(Span::name));
        Map<String, List<Span>> after = spans(edited).stream().collect(Collectors.groupingBy(Span::name));
        Map<String, Integer> seen = new HashMap<>();
        return replace(edited, span -> {
            int index = seen.merge(span.name(), 1, Integer::sum) - 1;
            String typed = edited.substring(span.start(), span.end());
            if (!typed.equals(span.masked())) {
                return typed;
            }
            List<Span> sources = before.getOrDefault(span.name(), List.of());
            Assert.isTrue(
                    sources.size() == after.getOrDefault(span.name(), List.of()).size(),
                    () -> "body adds or removes a masked '%s', so its value cannot be restored. Type the real values"
                            .formatted(Text.line(span.name(), LONGEST_NAME)));
            return original.substring(
                    sources.get(index).start(), sources.get(index).end());
        });
    }

    private String replace(String text, Function<Span, String> replacement) {
        List<Span> spans = spans(text);
        if (spans.isEmpty()) {
            return text;
        }
        StringBuilder out = new StringBuilder(text.length());
        int copied = 0;
        for (Span span : spans) {
            out.append(text, copied, span.start()).append(replacement.apply(span));
            copied = span.end();
        }
        return out.append(text, copied, text.length()).toString();
    }

    private List<Span> spans(String text) {
        List<Span> spans = new ArrayList<>();
        // A long text repeats a few names, and judging one is most of the work.
        Map<String, Boolean> judged = new HashMap<>();
        Predicate<String> secret =
                name -> judged.size() < MOST_NAMES ? judged.computeIfAbsent(name, this::isSecret) : isSecret(name);
        int[] ahead = {-1, -1, -1};
        for (int at = nextSeparator(text, 0, ahead); at < text.length(); ) {
            Span span = spanAfter(text, at, secret);
            if (span != null) {
                spans.add(span);
            }
            at = nextSeparator(text, span == null ? at + 1 : span.end(), ahead);
        }
        return spans;
    }

    /**
     * The JVM finds one character much faster than a loop can test for three.
     *
     * @param ahead where each separator was last found, so that no stretch is searched twice
     */
    private static int nextSeparator(String text, int from, int[] ahead) {
        int nearest = text.length();
        for (int i = 0; i < SEPARATORS.length(); i++) {
            if (ahead[i] < from) {
                int found = text.indexOf(SEPARATORS.charAt(i), from);
                ahead[i] = found < 0 ? text.length() : found;
            }
            nearest = Math.min(nearest, ahead[i]);
        }
        return nearest;
    }

    private static @Nullable Span spanAfter(String text, int separator, Predicate<String> secret) {
        // Each line of a stack trace has one.
        if (text.startsWith(".java:", separator - 5)) {
            return null;
        }
        int floor = Math.max(0, separator - LONGEST_NAME);
        int nameEnd = back(text, separator, floor, Character::isWhitespace);
        int inner = back(text, nameEnd, floor, c -> c == '"' || c == '\'' || c == '\\');
        String quote = text.substring(inner, nameEnd);
        int nameStart = back(
                text,
                inner,
                floor,
                c -> Character.isLetterOrDigit(c)
                        || c == '_'
                        || c == '-'
                        || (!quote.isEmpty() && "\"'\\:=,{\n".indexOf(c) < 0));
        String name = text.substring(nameStart, inner);
        boolean element = text.charAt(separator) == '>';
        // "InvalidTokenException: expired" names no token.
        if (name.endsWith("Exception")
                || !secret.test(name)
                || (element && (nameStart == 0 || "<:".indexOf(text.charAt(nameStart - 1)) < 0))) {
            return null;
        }
        int start = separator + 1;
        while (start < text.length() && Character.isWhitespace(text.charAt(start))) {
            start++;
        }
        int end = element ? until(text, start, "<") : valueEnd(text, start);
        return end == start ? null : new Span(name, start, end, quote + MASK + quote);
    }

    /** A value that never closes is secret to the end of the text. */
    private static int valueEnd(String text, int start) {
        int depth = 0;
        int at = start;
        do {
            if (at == text.length()) {
                return at;
            }
            char c = text.charAt(at);
            if (c == '"' || (c == '\'' && depth == 0) || (c == '\\' && text.startsWith("\"", at + 1))) {
                at = stringEnd(text, at);
            } else if (c == '{' || c == '[') {
                depth++;
                at++;
            } else if (depth == 0) {
                return until(text, at, ",&}]\"\r\n");
            } else {
                depth -= c == '}' || c == ']' ? 1 : 0;
                at++;
            }
        } while (depth > 0);
        return at;
    }

    /** In JSON within a JSON string, the quotes are escaped once, and a quote that is content three times. */
    private static int stringEnd(String text, int start) {
        int escapes = text.charAt(start) == '\\' ? 1 : 0;
        char quote = text.charAt(start + escapes);
        int backslashes = 0;
        for (int at = start + escapes + 1; at < text.length(); at++) {
            char c = text.charAt(at);
            if (c == quote && backslashes % (2 << escapes) == escapes) {
                return at + 1;
            }
            backslashes = c == '\\' ? backslashes + 1 : 0;
        }
        return text.length();
    }

    private static int until(String text, int from, String stops) {
        int at = from;
        while (at < text.length() && stops.indexOf(text.charAt(at)) < 0) {
            at++;
        }
        return at;
    }

    private static int back(String text, int from, int floor, IntPredicate over) {
        int at = from;
        while (at > floor && over.test(text.charAt(at - 1))) {
            at--;
        }
        return at;
    }

    private static String letters(String name) {
        StringBuilder letters = new StringBuilder(name.length());
        for (int i = 0; i < name.length(); i++) {
            if (Character.isLetterOrDigit(name.charAt(i))) {
                letters.append(Character.toLowerCase(name.charAt(i)));
            }
        }
        return letters.toString();
    }
}
