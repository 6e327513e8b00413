package dev.secondwind.mask;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The two ways to look ahead that keep masking linear: a bounded look with a pattern, and a search whose caller takes all
 * that it passes as part of the value.
 */
final class Lookahead {

    static final String FRAME = "\n\tat ";
    static final int LONGEST_LOOK = 500;

    private Lookahead() {}

    static int after(String text, int from, String closing) {
        int at = before(text, from, closing);
        return text.startsWith(closing, at) ? at + closing.length() : at;
    }

    /** Where the first of these starts, or else where the value is cut. */
    static int before(String text, int from, String... closings) {
        int at = from;
        for (; !isCut(text, at); at++) {
            for (String closing : closings) {
                if (text.startsWith(closing, at)) {
                    return at;
                }
            }
        }
        return at;
    }

    /** A value that never closes is secret to the end of the text, or of the exception message that quotes it. */
    static boolean isCut(String text, int at) {
        return at == text.length()
                || (text.charAt(at) == '\n' && (text.startsWith(FRAME, at) || text.startsWith("...", at - 3)));
    }

    static Matcher ahead(Pattern pattern, String text, int from) {
        return pattern.matcher(text)
                .region(from, Math.min(text.length(), from + LONGEST_LOOK))
                .useTransparentBounds(true);
    }
}
