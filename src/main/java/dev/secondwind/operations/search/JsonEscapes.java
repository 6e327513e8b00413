package dev.secondwind.operations.search;

import java.util.HexFormat;

/** Writes JSON's escapes as the characters that a person would search for. */
final class JsonEscapes {

    private JsonEscapes() {}

    /**
     * Also decodes JSON within a JSON string, which has more backslashes. Quotes stay escaped, so that a {@link JsonPath}
     * still sees where each string ends.
     */
    static String decode(String text) {
        int run = text.indexOf('\\');
        if (run < 0) {
            return text;
        }
        StringBuilder out = new StringBuilder(text.length());
        int copied = 0;
        for (int next; run >= 0; run = text.indexOf('\\', next)) {
            next = run;
            while (text.startsWith("\\", next)) {
                next++;
            }
            int escaped = unicodeAt(text, next);
            if (escaped >= 0 && escaped != '"' && escaped != '\\') {
                out.append(text, copied, run).append((char) escaped);
                copied = next + 5;
            } else if (text.startsWith("/", next)) {
                out.append(text, copied, run);
                copied = next;
            } else if (!text.startsWith("\"", next)) {
                out.append(text, copied, run);
                copied = run + (next - run) / 2;
            }
        }
        return out.append(text, copied, text.length()).toString();
    }

    /** The character that a "u" and four hex digits stand for, or -1. */
    private static int unicodeAt(String text, int at) {
        boolean found = text.startsWith("u", at) && at + 5 <= text.length();
        for (int digit = at + 1; found && digit < at + 5; digit++) {
            found = HexFormat.isHexDigit(text.charAt(digit));
        }
        return found ? HexFormat.fromHexDigits(text, at + 1, at + 5) : -1;
    }
}
