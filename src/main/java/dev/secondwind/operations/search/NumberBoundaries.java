package dev.secondwind.operations.search;

import java.util.List;

/** Tells a number that someone may look for, such as an order's, from digits that are part of something else. */
final class NumberBoundaries {

    private static final List<String> BEFORE_A_POSITION =
            List.of(".java:", ".kt:", ".groovy:", ".scala:", "line: ", "column: ");

    /** A 9 stands for a digit, and an f for a hexadecimal one. */
    private static final List<String> PATTERNS =
            List.of("9999-99-99", "9999/99/99", "99-99-9999", "99/99/9999", "ffffffff-ffff-ffff-ffff-ffffffffffff");

    /** So many digits are not found by chance, and may be the start of an id. */
    private static final int DISTINCTIVE_DIGITS = 8;

    private NumberBoundaries() {}

    static boolean isNumber(String text) {
        return text.chars().allMatch(c -> c >= '0' && c <= '9');
    }

    /** Whether these digits are a number of their own. A prefix, as in {@code ORD1090}, may stand before it. */
    static boolean standsAlone(MessageField field, int start, int end) {
        if (field.isDigit(start - 1) || field.isDigit(end)) {
            return false;
        }
        if (end - start >= DISTINCTIVE_DIGITS) {
            return !isJoined(field, start - 1, -1);
        }
        int word = start;
        while (field.isLetter(word - 1)) {
            word--;
        }
        return !field.isLetter(end)
                && !field.isDigit(word - 1)
                && !isJoined(field, start - 1, -1)
                && !isJoined(field, end, 1)
                && !isPosition(field, start)
                && !isInDateOrUuid(field, word, end);
    }

    /** As in a time, a decimal or an address. */
    private static boolean isJoined(MessageField field, int separator, int direction) {
        return (field.at(separator) == '.' || field.at(separator) == ':') && field.isDigit(separator + direction);
    }

    private static boolean isPosition(MessageField field, int start) {
        for (String text : BEFORE_A_POSITION) {
            if (field.endsWith(text, start)) {
                return true;
            }
        }
        // The history begins each line with the attempt's number.
        return field.kind() == MessageField.Kind.HISTORY && (start == field.start() || field.at(start - 1) == '\n');
    }

    private static boolean isInDateOrUuid(MessageField field, int start, int end) {
        if ("-/".indexOf(field.at(start - 1)) < 0 && "-/".indexOf(field.at(end)) < 0) {
            return false;
        }
        for (String pattern : PATTERNS) {
            for (int from = start; from >= end - pattern.length(); from--) {
                if (matchesPattern(field, from, pattern)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean matchesPattern(MessageField field, int from, String pattern) {
        for (int i = 0; i < pattern.length(); i++) {
            int c = field.at(from + i);
            boolean fits = switch (pattern.charAt(i)) {
                case '9' -> field.isDigit(from + i);
                case 'f' -> Character.digit(c, 16) >= 0;
                default -> c == pattern.charAt(i);
            };
            if (!fits) {
                return false;
            }
        }
        return !field.isDigit(from - 1) && !field.isDigit(from + pattern.length());
    }
}
