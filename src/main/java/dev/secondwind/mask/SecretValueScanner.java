package dev.secondwind.mask;

import static dev.secondwind.mask.Lookahead.FRAME;
import static dev.secondwind.mask.Lookahead.LONGEST_LOOK;
import static dev.secondwind.mask.Lookahead.after;
import static dev.secondwind.mask.Lookahead.ahead;
import static dev.secondwind.mask.Lookahead.isCut;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where a secret value starts and ends. Each scan either takes what it passes as part of the value, or looks a bounded
 * way, so masking stays linear.
 */
final class SecretValueScanner {

    /** Punctuation that can end a value with no quotes, and can also be part of a password. */
    private static final String DELIMITERS = ",;&|)]}'";

    private static final Pattern FIELD = Pattern.compile("'?[\\p{L}_][\\p{L}\\d_.-]*+'?(?:=(?![=\\s]|$)|= |:)");
    private static final Pattern KNOWN_SCHEME = Pattern.compile("(?i:bearer|basic) ++");
    private static final Pattern SCHEME = Pattern.compile("(?i:[a-z]{3,12}|[a-z]+-?key|aws4-[a-z\\d-]+) ++");
    private static final Pattern PARAMETER = Pattern.compile("(?:, *+)?[\\w-]++=(?=[^=\\s,])");
    private static final Pattern MORE_DIGITS = Pattern.compile("(?<=\\d) \\d++(?![\\p{L}:])");

    private SecretValueScanner() {}

    static int start(String text, int separator) {
        int at = separator + 1;
        if (text.startsWith("=>", separator) || text.startsWith("> ", at) || text.startsWith("= ", at)) {
            at++;
        }
        // After "name=", the next line is the next field.
        String blanks = text.charAt(separator) == '=' ? " \t" : " \t\r\n";
        while (at < text.length() && blanks.indexOf(text.charAt(at)) >= 0 && !text.startsWith(FRAME, at)) {
            at++;
        }
        return at;
    }

    static int end(String text, String name, int nameStart, int start) {
        if (text.startsWith("-----BEGIN ", start)) {
            return after(text, after(text, start, "-----END "), "-----");
        }
        if (start == text.length()) {
            return start;
        }
        char first = text.charAt(start);
        if (first == '\'' || opensString(text, start)) {
            return stringEnd(text, start);
        }
        if (opensBrackets(text, start)) {
            return bracketsEnd(text, start);
        }
        // A block within a JSON string has an escaped line break after its mask.
        if (text.startsWith(Secrets.MASK + "\\", start)) {
            return start + Secrets.MASK.length();
        }
        int block = YamlBlocks.end(text, nameStart, start);
        return block > start ? block : bareEnd(text, name.toLowerCase(Locale.ROOT), nameStart, start);
    }

    /** Whether the value that starts here is in quotes or brackets. */
    static boolean isEnclosed(String text, int start) {
        return text.charAt(start) == '\'' || opensString(text, start) || opensBrackets(text, start);
    }

    /** One word, unless the text around it shows that it is longer. */
    private static int bareEnd(String text, String name, int nameStart, int start) {
        Matcher scheme = ahead(name.contains("authorization") ? SCHEME : KNOWN_SCHEME, text, start);
        int end = scheme.lookingAt() ? credentialsEnd(text, scheme.end()) : wordEnd(text, start);
        boolean cookies = name.contains("cookie");
        boolean ownField = text.startsWith(" ", end) && end > start && isOwnField(text, nameStart, end);
        while (true) {
            int next = end;
            if (cookies && text.startsWith(";", end)) {
                int pair = skipSpaces(text, end + 1);
                next = isField(text, pair) ? pair : end;
            } else if (text.startsWith(" ", end)) {
                int word = skipSpaces(text, end);
                boolean goesOn = ownField
                        ? !isField(text, word)
                        : ahead(MORE_DIGITS, text, end).lookingAt();
                next = goesOn ? word : end;
            }
            int further = next == end ? end : wordEnd(text, next);
            if (further == next) {
                return end;
            }
            end = further;
        }
    }

    /** What follows a scheme: one word, or parameters as in {@code Digest nc=1, response="abc"}. */
    private static int credentialsEnd(String text, int start) {
        int end = start;
        for (Matcher next = ahead(PARAMETER, text, end); next.lookingAt(); next = ahead(PARAMETER, text, end)) {
            end = opensString(text, next.end()) ? stringEnd(text, next.end()) : wordEnd(text, next.end());
        }
        return wordEnd(text, end);
    }

    /** Whether it is an item in brackets, as in a record's toString, or has a line to itself, as in YAML. */
    private static boolean isOwnField(String text, int nameStart, int end) {
        int floor = Math.max(0, nameStart - LONGEST_LOOK);
        int key = CharClass.DOTTED_NAME.back(text, nameStart, floor);
        int item = CharClass.INDENT.back(text, key, floor);
        if (item == 0 || text.charAt(item - 1) == '\n') {
            // PHP indents "[name] => value". At the margin, a bracket starts a line of a log.
            return (item < key || text.charAt(key) != '[') && (item > 0 || hasNextLine(text, end));
        }
        if (",([{".indexOf(text.charAt(item - 1)) < 0) {
            return false;
        }
        int depth = 0;
        // What is in a string is prose, whatever brackets are around that string.
        for (int at = item - 1; depth >= 0 && at >= floor && "\"\n".indexOf(text.charAt(at)) < 0; at--) {
            depth += ")]}".indexOf(text.charAt(at)) >= 0 ? 1 : "([{".indexOf(text.charAt(at)) >= 0 ? -1 : 0;
        }
        return depth < 0;
    }

    /** Only asked on a text's first line. A lone line is an exception's message, and not a file of fields. */
    private static boolean hasNextLine(String text, int from) {
        int lineEnd = text.indexOf('\n', from);
        return lineEnd >= 0 && !text.startsWith(FRAME, lineEnd);
    }

    /** Delimiters end it, unless more of the word follows them. */
    private static int wordEnd(String text, int start) {
        int at = start;
        while (!isPastWord(text, at)) {
            int next = at;
            while (next < text.length() && DELIMITERS.indexOf(text.charAt(next)) >= 0) {
                next++;
            }
            if (next > at && (isPastWord(text, next) || opensBrackets(text, next) || isField(text, next))) {
                return at;
            }
            at = Math.max(next, at + 1);
        }
        return at;
    }

    private static boolean isPastWord(String text, int at) {
        return at == text.length() || text.charAt(at) <= ' ' || opensString(text, at) || text.startsWith("</", at);
    }

    private static boolean opensString(String text, int at) {
        return text.charAt(at) == '"' || text.startsWith("\\\"", at);
    }

    private static boolean opensBrackets(String text, int at) {
        return text.charAt(at) == '{' || text.charAt(at) == '[';
    }

    private static boolean isField(String text, int at) {
        return ahead(FIELD, text, at).lookingAt();
    }

    private static int bracketsEnd(String text, int start) {
        int depth = 0;
        int at = start;
        do {
            if (opensString(text, at)) {
                at = stringEnd(text, at);
            } else {
                depth += opensBrackets(text, at) ? 1 : "}]".indexOf(text.charAt(at)) >= 0 ? -1 : 0;
                at++;
            }
        } while (depth > 0 && !isCut(text, at));
        return at;
    }

    /** In JSON within a JSON string, the quotes are escaped once, and a quote that is content three times. */
    private static int stringEnd(String text, int start) {
        int escapes = text.charAt(start) == '\\' ? 1 : 0;
        char quote = text.charAt(start + escapes);
        int backslashes = 0;
        int at = start + escapes + 1;
        for (; !isCut(text, at); at++) {
            char c = text.charAt(at);
            if (c == quote && backslashes % (2 << escapes) == escapes) {
                return at + 1;
            }
            backslashes = c == '\\' ? backslashes + 1 : 0;
        }
        return at;
    }

    private static int skipSpaces(String text, int from) {
        int at = from;
        while (text.startsWith(" ", at)) {
            at++;
        }
        return at;
    }
}
