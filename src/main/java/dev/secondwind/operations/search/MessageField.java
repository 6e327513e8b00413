package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.envelope.Fingerprint;
import java.util.Map;

/**
 * One masked text of a message, as a range of UTF-8 bytes.
 *
 * @param hash of its name and text; 0 once it has been stored
 * @param shared its number among the fields that many messages of a snapshot have, or -1
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and a search reads it in place.
public record MessageField(
        Kind kind,
        Searchable searchable,
        Form form,
        String name,
        byte[] bytes,
        int start,
        int end,
        long hash,
        int shared) {

    enum Kind {
        /** What a row shows, worked out from the headers. */
        FACT,
        PROPERTY,
        HEADER,
        HEADER_NAME,
        BODY,
        HISTORY,
        /** A run of frames, or the lines between two runs. */
        TRACE
    }

    /** All but the first only repeat the field before them, for a search. */
    enum Form {
        SHOWN,
        /** With its {@linkplain JsonEscapes JSON escapes} decoded. */
        DECODED,
        /** See {@link TextMatcher#fold}. */
        FOLDED
    }

    /** Which terms of a search look at it. */
    enum Searchable {
        ALL,
        /** Its numbers are counts or line numbers. */
        NO_NUMBERS,
        ONLY_BY_NAME,
        NONE
    }

    MessageField(Kind kind, Searchable searchable, Form form, String name, byte[] bytes) {
        this(kind, searchable, form, name, bytes, 0, bytes.length, Fingerprint.of(Map.entry(name, bytes)), -1);
    }

    String text() {
        return text(start, end);
    }

    String text(int from, int to) {
        return new String(bytes, from, to - from, UTF_8);
    }

    /** 0 outside of the field. */
    int at(int index) {
        return index < start || index >= end ? 0 : bytes[index] & 0xff;
    }

    boolean isDigit(int index) {
        return at(index) >= '0' && at(index) <= '9';
    }

    boolean isLetter(int index) {
        int lower = at(index) | 0x20;
        return lower >= 'a' && lower <= 'z';
    }

    /** @param ascii what must stand just before the index */
    boolean endsWith(String ascii, int index) {
        for (int i = 1; i <= ascii.length(); i++) {
            if (at(index - i) != ascii.charAt(ascii.length() - i)) {
                return false;
            }
        }
        return true;
    }
}
