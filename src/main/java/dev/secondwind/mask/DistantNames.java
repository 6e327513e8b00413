package dev.secondwind.mask;

import static dev.secondwind.mask.Lookahead.LONGEST_LOOK;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The formats in which a secret's name is not right in front of its value. Each looks a bounded way for the name. */
final class DistantNames {

    private static final int LONGEST_PAIR = 200;

    private static final Pattern LABEL =
            Pattern.compile("(?i:name|key)[\\\\\"']*+\\s*+(?:=>|[:=>])\\s*+[\\\\\"']*+([\\p{L}\\d_ .:/\\[\\]-]++)");
    private static final Pattern OTHER_ENTRY = Pattern.compile("[{}]|\\n *+- |/>|(?i:value)[\\\\\"']*+ *+[:=>]");
    private static final Pattern TAG = Pattern.compile("<([\\p{L}_][\\p{L}\\d_.:-]*+)\\s");
    private static final Pattern PART_HEADERS =
            Pattern.compile("=\"?([^\";\\r\\n]++)[^\\n]*+\\n(?:[^\\r\\n]++\\r?\\n){0,5}+\\r?\\n(?!\\tat )");

    private final SecretNames names;

    DistantNames(SecretNames names) {
        this.names = names;
    }

    /** @param separator the place of a {@code =} or {@code >} */
    @Nullable
    Span spanAfter(String text, int separator) {
        if (text.startsWith("\">", separator - 1) || text.startsWith("'>", separator - 1)) {
            return elementWithAttributes(text, separator);
        }
        if (text.startsWith(")=(", separator - 1)) {
            return postgresKey(text, separator);
        }
        return text.startsWith("; name=", separator - 6) ? formPart(text, separator) : null;
    }

    /** The secret name in {@code name: password, value: abc}, given the place of {@code value}. */
    @Nullable
    String ofPair(String text, int value) {
        return lastLabel(text, Math.max(0, value - LONGEST_PAIR), value);
    }

    private @Nullable String lastLabel(String text, int from, int to) {
        if (!names.isSecret(text, from, to)) {
            return null;
        }
        int start = to;
        int end = to;
        for (Matcher label = LABEL.matcher(text).region(from, to); label.find(); ) {
            start = label.start(1);
            end = label.end(1);
        }
        return names.isSecret(text, start, end)
                        && !OTHER_ENTRY.matcher(text).region(end, to).find()
                ? text.substring(start, end)
                : null;
    }

    /** {@code <Password Type="text">abc} and {@code <entry key="password">abc}. */
    private @Nullable Span elementWithAttributes(String text, int tagEnd) {
        int open = CharClass.WITHIN_TAG.back(text, tagEnd, Math.max(0, tagEnd - LONGEST_LOOK)) - 1;
        if (open < 0 || !names.isSecret(text, open, tagEnd)) {
            return null;
        }
        Matcher tag = TAG.matcher(text).region(open, tagEnd);
        if (!tag.lookingAt()) {
            return null;
        }
        String name = names.isSecret(text, open, tag.end()) ? tag.group(1) : lastLabel(text, open, tagEnd);
        int start = SecretValueScanner.start(text, tagEnd);
        return name == null ? null : Span.unquoted(name, start, XmlElements.contentEnd(text, tag.group(1), start));
    }

    /** {@code Key (token, shop)=(abc, 7) already exists}. Brackets within the values are not escaped. */
    private @Nullable Span postgresKey(String text, int separator) {
        int columns = CharClass.WITHIN_PARENTHESES.back(text, separator, Math.max(0, separator - FieldName.LONGEST));
        if (!names.isSecret(text, columns, separator)) {
            return null;
        }
        int start = separator + 2;
        int end = Lookahead.before(text, start, ") already exists", ") is not", ") is still", ") conflicts");
        return Span.unquoted(text.substring(columns, separator - 1), start, end);
    }

    /** A part of {@code multipart/form-data}, up to the next boundary. */
    private @Nullable Span formPart(String text, int separator) {
        Matcher headers = Lookahead.ahead(PART_HEADERS, text, separator);
        if (!headers.lookingAt() || !names.isSecret(text, headers.start(1), headers.end(1))) {
            return null;
        }
        int start = headers.end();
        // A key in PEM format has lines that start like a boundary.
        int from = text.startsWith("-----BEGIN ", start) ? Lookahead.after(text, start, "-----END ") : start;
        return Span.unquoted(headers.group(1), start, Lookahead.before(text, from, "\r\n--", "\n--"));
    }
}
