package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Finds a text in UTF-8 bytes, eight at a time, with each letter in lower or upper case. The few letters that have more
 * forms, or forms of different lengths, are found only in a {@linkplain #fold folded} text.
 */
final class TextMatcher {

    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long ONES = 0x0101010101010101L;
    private static final long HIGH_BITS = ONES << 7;

    private final byte[] lower;
    private final byte[] upper;

    /** @param text not empty */
    TextMatcher(String text) {
        char[] chars = fold(text).toCharArray();
        this.lower = new String(chars).getBytes(UTF_8);
        for (int i = 0; i < chars.length; i++) {
            chars[i] = upper(chars[i]);
        }
        this.upper = new String(chars).getBytes(UTF_8);
    }

    /** One form for all cases of a letter, with each character left in its place. */
    static String fold(String text) {
        char[] chars = text.toCharArray();
        for (int i = 0; i < chars.length; i++) {
            chars[i] = fold(chars[i]);
        }
        return new String(chars);
    }

    static boolean needsFolding(byte[] text) {
        for (int at = 0; at < text.length; at++) {
            while (at + Long.BYTES < text.length && ((long) LONGS.get(text, at) & HIGH_BITS) == 0) {
                at += Long.BYTES;
            }
            int lead = text[at] & 0xff;
            if (lead >= 0xc0 && lead < 0xf0) {
                int bits = (lead & 0x1f) << 6 | (text[at + 1] & 0x3f);
                char c = (char) (lead < 0xe0 ? bits : bits << 6 | (text[at + 2] & 0x3f));
                if (c != fold(c) && c != upper(fold(c))) {
                    return true;
                }
            }
        }
        return false;
    }

    /** In bytes. */
    int length() {
        return lower.length;
    }

    /** Where the text next begins, or -1. */
    int find(byte[] in, int from, int end) {
        int last = lower.length - 1;
        long firstCase = everywhere(lower[0] ^ upper[0]);
        long firsts = everywhere(lower[0] | upper[0]);
        long lastCase = everywhere(lower[last] ^ upper[last]);
        long lasts = everywhere(lower[last] | upper[last]);
        int at = from;
        for (; at <= end - last - Long.BYTES; at += Long.BYTES) {
            // A byte of this is zero where both the first and the last byte may be in their place.
            long difference = (((long) LONGS.get(in, at) | firstCase) ^ firsts)
                    | (((long) LONGS.get(in, at + last) | lastCase) ^ lasts);
            for (long zeros = (difference - ONES) & ~difference & HIGH_BITS; zeros != 0; zeros &= zeros - 1) {
                int candidate = at + (Long.numberOfTrailingZeros(zeros) >>> 3);
                if (isAt(in, candidate)) {
                    return candidate;
                }
            }
        }
        for (; at < end - last; at++) {
            if (isAt(in, at)) {
                return at;
            }
        }
        return -1;
    }

    boolean is(byte[] in, int start, int end) {
        return end - start == length() && isAt(in, start);
    }

    boolean isAt(MessageField field, int at) {
        return at >= field.start() && at + length() <= field.end() && isAt(field.bytes(), at);
    }

    /** The bytes of one character must all be of the same case. */
    private boolean isAt(byte[] in, int at) {
        boolean isLower = true;
        boolean isUpper = true;
        for (int i = 0; i < lower.length && (isLower || isUpper); i++) {
            boolean begins = (lower[i] & 0xc0) != 0x80;
            isLower = (begins || isLower) && in[at + i] == lower[i];
            isUpper = (begins || isUpper) && in[at + i] == upper[i];
        }
        return isLower || isUpper;
    }

    private static long everywhere(int b) {
        return (b & 0xff) * ONES;
    }

    private static char fold(char c) {
        return Character.toLowerCase(Character.toUpperCase(c));
    }

    /** The letter itself where its upper case has another length. */
    private static char upper(char c) {
        char upper = Character.toUpperCase(c);
        return (c < 0x80) == (upper < 0x80) && (c < 0x800) == (upper < 0x800) ? upper : c;
    }
}
