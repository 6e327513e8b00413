package dev.secondwind.mask;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A text with one layer of {@linkplain Escape escapes} decoded, which knows where each character came from. It also
 * leaves out NUL characters, which stand between the letters of UTF-16 that was read as another charset.
 */
final class DecodedText {

    private final String source;
    private final String text;

    /** For each character, and for the end, its place in the source. */
    private final int[] origins;

    private DecodedText(String source, String text, int[] origins) {
        this.source = source;
        this.text = text;
        this.origins = origins;
    }

    /**
     * Null if there is nothing to decode.
     *
     * @param found the secrets that show without decoding. Those in quotes or brackets are copied as they are, since a
     *     decoded quote within one would move its end
     */
    static @Nullable DecodedText of(String source, List<Span> found) {
        if (source.indexOf('\\') < 0 && source.indexOf('%') < 0 && source.indexOf('&') < 0 && source.indexOf(0) < 0) {
            return null;
        }
        char[] chars = new char[source.length()];
        int[] origins = new int[source.length() + 1];
        int length = 0;
        int next = 0;
        int copyUntil = 0;
        for (int at = 0; at < source.length(); ) {
            while (next < found.size() && found.get(next).start() <= at) {
                Span span = found.get(next++);
                copyUntil = SecretValueScanner.isEnclosed(source, span.start()) ? span.end() : copyUntil;
            }
            char c = source.charAt(at);
            Escape escape = (c == '\\' || c == '%' || c == '&') && at >= copyUntil ? Escape.at(source, at) : null;
            origins[length] = at;
            chars[length] = escape == null ? c : escape.value();
            length += chars[length] == 0 ? 0 : 1;
            at = escape == null ? at + 1 : escape.end();
        }
        origins[length] = source.length();
        return length == source.length() ? null : new DecodedText(source, new String(chars, 0, length), origins);
    }

    String text() {
        return text;
    }

    Span inSource(Span span) {
        int quoteStart = origins[span.quoteStart()];
        String quote = source.substring(
                quoteStart, origins[span.quoteStart() + span.quote().length()]);
        return new Span(span.name(), origins[span.start()], origins[span.end()], quote, quoteStart);
    }
}
