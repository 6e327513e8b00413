package dev.secondwind.mask;

import static dev.secondwind.mask.Lookahead.LONGEST_LOOK;

import java.util.regex.Pattern;

/** A value that is written on the indented lines below its name: a block scalar, a mapping or a list. */
final class YamlBlocks {

    private static final Pattern SCALAR_HEADER = Pattern.compile("[|>][+\\d-]{0,2} *+(?:#[^\\n]*+)?\\r?\\n");

    private YamlBlocks() {}

    /** The end of the block, or {@code start} if the value is none. */
    static int end(String text, int nameStart, int start) {
        int line = CharClass.INDENT.back(text, start, nameStart);
        boolean below = text.startsWith("\n", line - 1);
        boolean scalar = "|>".indexOf(text.charAt(start)) >= 0
                && Lookahead.ahead(SCALAR_HEADER, text, start).lookingAt();
        if (!below && !scalar) {
            return start;
        }
        int indent = indentOfLine(text, nameStart);
        if (!scalar && start - line <= indent) {
            return start;
        }
        int end = lineEnd(text, start);
        while (true) {
            int word = end;
            for (; word < text.length() && " \r\n".indexOf(text.charAt(word)) >= 0; word++) {
                line = text.charAt(word) == '\n' ? word + 1 : line;
            }
            if (word == end || word == text.length() || word - line <= indent) {
                return end;
            }
            end = lineEnd(text, word);
        }
    }

    /** The dash of a list item counts as indentation. */
    private static int indentOfLine(String text, int within) {
        int line = CharClass.WITHIN_LINE.back(text, within, Math.max(0, within - LONGEST_LOOK));
        int at = line;
        while (at < within && " -".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        return at - line;
    }

    private static int lineEnd(String text, int from) {
        return Lookahead.before(text, from, "\r\n", "\n");
    }
}
