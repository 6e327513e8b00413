package dev.secondwind.mask;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the secrets in a text as it is written, by looking at the name in front of each separator. */
final class SecretFinder {

    private static final String SEPARATORS = ":=>";
    private static final String REJECTED_VALUE = ": rejected value [";

    private final SecretNames names;
    private final DistantNames distant;

    SecretFinder(SecretNames names) {
        this.names = names;
        this.distant = new DistantNames(names);
    }

    /** In order, and none overlaps another. */
    List<Span> find(String text) {
        List<Span> spans = new ArrayList<>();
        int[] ahead = {-1, -1, -1};
        for (int at = nextSeparator(text, 0, ahead); at < text.length(); ) {
            Span span = spanAfter(text, at);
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

    private @Nullable Span spanAfter(String text, int separator) {
        if (text.charAt(separator) != ':') {
            Span span = distant.spanAfter(text, separator);
            if (span != null) {
                return span;
            }
        } else if (text.startsWith("://", separator)) {
            return UrlPasswords.find(text, separator + 3);
        } else if (text.startsWith(".java:", separator - 5)) {
            // Each line of a stack trace has one.
            return null;
        }
        FieldName field = FieldName.before(text, separator);
        String name = secretName(text, field);
        // "InvalidTokenException: expired" names no token.
        return name == null || text.startsWith("Exception", field.end() - 9)
                ? null
                : value(text, name, field, separator);
    }

    /** The name that makes this field's value a secret, if there is one. */
    private @Nullable String secretName(String text, FieldName field) {
        if (names.isSecret(text, field.start(), field.end())) {
            return field.in(text);
        }
        FieldName both = field.withWordBefore(text);
        // "API key" and "secret key" are secrets, but "token format" is not.
        if (both.start() < field.start()
                && names.isSecret(text, both.start(), both.end())
                && (field.endsWith(text, "key") || !names.isSecret(text, both.start(), field.start()))) {
            return both.in(text);
        }
        return field.endsWith(text, "value") ? distant.ofPair(text, field.start()) : null;
    }

    private static @Nullable Span value(String text, String name, FieldName field, int separator) {
        // Spring's validation errors.
        if (text.startsWith(REJECTED_VALUE, separator)) {
            int start = separator + REJECTED_VALUE.length();
            return Span.unquoted(name, start, Lookahead.before(text, start, "]; codes"));
        }
        int start = SecretValueScanner.start(text, separator);
        if (text.charAt(separator) == '>') {
            String tag = XmlElements.openedBy(text, field);
            return tag == null ? null : Span.unquoted(name, start, XmlElements.contentEnd(text, tag, start));
        }
        int end = SecretValueScanner.end(text, name, field.start(), start);
        if (end == start) {
            return null;
        }
        // The attribute of a pair, as in value="abc", keeps its quotes.
        if (!field.isQuoted() && field.endsWith(text, "value") && "\"'".indexOf(text.charAt(start)) >= 0) {
            return new Span(name, start, end, text.substring(start, start + 1), start);
        }
        return new Span(name, start, end, text.substring(field.end(), field.quoteEnd()), field.end());
    }
}
