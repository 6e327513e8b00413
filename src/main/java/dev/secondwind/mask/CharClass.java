package dev.secondwind.mask;

import java.util.function.IntPredicate;

/** Kinds of character around a field's name. ASCII is looked up in a table, as every field of every message comes by. */
final class CharClass {

    static final CharClass INDENT = new CharClass(c -> c == ' ' || c == '\t');
    static final CharClass BLANK = new CharClass(Character::isWhitespace);
    static final CharClass QUOTE = new CharClass(c -> "\"'\\".indexOf(c) >= 0);
    static final CharClass NAME = new CharClass(c -> Character.isLetterOrDigit(c) || c == '_' || c == '-');
    static final CharClass DOTTED_NAME = new CharClass(c -> c == '.' || NAME.members.test(c));
    static final CharClass QUOTED_NAME = new CharClass(c -> "\"'\\:=,{\n".indexOf(c) < 0);
    static final CharClass INDEXED_NAME = new CharClass(c -> "[]%\"'".indexOf(c) >= 0 || NAME.members.test(c));
    static final CharClass WITHIN_TAG = new CharClass(c -> c != '<' && c != '>');
    static final CharClass WITHIN_PARENTHESES = new CharClass(c -> c != '(' && c != '\n');
    static final CharClass WITHIN_LINE = new CharClass(c -> c != '\n');

    private final IntPredicate members;
    private final boolean[] ascii = new boolean[128];

    private CharClass(IntPredicate members) {
        this.members = members;
        for (int c = 0; c < ascii.length; c++) {
            ascii[c] = members.test(c);
        }
    }

    /** Where the run of these characters that ends at {@code from} starts, but not before {@code floor}. */
    int back(String text, int from, int floor) {
        int at = from;
        for (; at > floor; at--) {
            char c = text.charAt(at - 1);
            if (!(c < ascii.length ? ascii[c] : members.test(c))) {
                break;
            }
        }
        return at;
    }
}
