package dev.secondwind.operations;

import java.util.Arrays;

/** Finds a text in any case, by Horspool's method, which neither copies a stack trace nor reads most of it. */
final class Needle {

    private final String text;
    private final int[] skips = new int[256];

    Needle(String text) {
        this.text = text;
        Arrays.fill(skips, text.length());
        for (int i = 0; i < text.length() - 1; i++) {
            skips[slot(text.charAt(i))] = text.length() - 1 - i;
        }
    }

    boolean isIn(String other) {
        int length = text.length();
        int first = slot(text.charAt(0));
        int last = slot(text.charAt(length - 1));
        for (int end = length - 1; end < other.length(); ) {
            int slot = slot(other.charAt(end));
            int start = end - length + 1;
            if (slot == last
                    && slot(other.charAt(start)) == first
                    && other.regionMatches(true, start, text, 0, length)) {
                return true;
            }
            end += skips[slot];
        }
        return false;
    }

    private static int slot(char c) {
        return (c < 128 ? c : Character.toLowerCase(Character.toUpperCase(c))) & 0xdf;
    }
}
