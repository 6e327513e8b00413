package dev.secondwind.mask;

import org.jspecify.annotations.Nullable;

/**
 * A secret value's place in a text, with its quotes or brackets.
 *
 * @param quote what goes around the mask, so that JSON stays JSON. It is usually the one that closes the name
 * @param quoteStart where that quote is
 */
record Span(String name, int start, int end, String quote, int quoteStart) {

    /** One whose mask has no quotes, or null if the value is empty. */
    static @Nullable Span unquoted(String name, int start, int end) {
        return end == start ? null : new Span(name, start, end, "", start);
    }

    String in(String text) {
        return text.substring(start, end);
    }

    /** What is shown in its place. */
    String masked() {
        return quote + Secrets.MASK + quote;
    }

    Span extendedTo(int further) {
        return new Span(name, start, Math.max(end, further), quote, quoteStart);
    }
}
