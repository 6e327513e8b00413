package dev.secondwind.mask;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the password in {@code scheme://user:password@host}. */
final class UrlPasswords {

    /** A password that holds a slash or a question mark. Digits in front of those are a port. */
    private static final Pattern UNESCAPED = Pattern.compile("(?!\\d++[/?])[^\\s\"<@]++(?:@[^\\s\"<@/?]*+(?=@))*+@");

    private UrlPasswords() {}

    /** @param authority the place after {@code ://} */
    static @Nullable Span find(String text, int authority) {
        int colon = -1;
        int host = -1;
        for (int at = authority; at < text.length() && text.charAt(at) > ' '; at++) {
            char c = text.charAt(at);
            if (c == '/' || c == '"' || c == '?' || c == '<') {
                break;
            }
            colon = c == ':' && colon < 0 ? at : colon;
            host = c == '@' ? at : host;
        }
        if (colon < 0) {
            return null;
        }
        if (host < colon && text.charAt(authority) != '[') {
            Matcher password = Lookahead.ahead(UNESCAPED, text, colon + 1);
            host = password.lookingAt() ? password.end() - 1 : host;
        }
        return host > colon ? Span.unquoted("password", colon + 1, host) : null;
    }
}
