package dev.secondwind.envelope;

import org.jspecify.annotations.Nullable;

/** Makes text from a message or an exception safe for a header or a log line. */
public final class SafeText {

    private SafeText() {}

    /** At most {@code limit} characters, with no line break, terminal escape or change of writing direction. */
    public static String line(@Nullable String text, int limit) {
        if (text == null) {
            return "";
        }
        char[] chars = cut(text, limit).toCharArray();
        for (int i = 0; i < chars.length; i++) {
            char c = chars[i];
            if (Character.isISOControl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069)) {
                chars[i] = ' ';
            }
        }
        return new String(chars);
    }

    static String cut(String text, int limit) {
        if (text.length() <= limit) {
            return text;
        }
        String dots = "...".substring(0, Math.min(3, limit));
        int end = limit - dots.length();
        if (end > 0 && Character.isHighSurrogate(text.charAt(end - 1))) {
            end--;
        }
        return text.substring(0, end) + dots;
    }
}
