package dev.secondwind.mask;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where the content of a secret XML element is. */
final class XmlElements {

    private static final Pattern END_TAG = Pattern.compile("[^<]*+</");

    private XmlElements() {}

    /** The element's name with its prefix, or null if this name is not that of a start tag. */
    static @Nullable String openedBy(String text, FieldName name) {
        int start = name.start();
        if (text.startsWith(":", start - 1)) {
            start = CharClass.NAME.back(text, start - 1, Math.max(0, start - FieldName.LONGEST));
            return text.startsWith("</", start - 2) ? null : text.substring(start, name.end());
        }
        return text.startsWith("<", start - 1) ? name.in(text) : null;
    }

    static int contentEnd(String text, String tag, int start) {
        if (text.startsWith("<![CDATA[", start)) {
            return Lookahead.after(text, start, "]]>");
        }
        if (text.startsWith("<", start) && !text.startsWith("</", start)) {
            return Lookahead.before(text, start, "</" + tag + ">");
        }
        // As in "List<Token> is empty". An element that was cut short has no end tag either, but no space after its
        // name.
        if (text.startsWith("> ", start - 2)
                && !Lookahead.ahead(END_TAG, text, start).lookingAt()) {
            return start;
        }
        return Lookahead.before(text, start, "<");
    }
}
