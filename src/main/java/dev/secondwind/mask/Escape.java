package dev.secondwind.mask;

import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One character as JSON, a URL or HTML escapes it.
 *
 * @param end where the escape ends in its text
 */
record Escape(char value, int end) {

    private static final Pattern ENTITY =
            Pattern.compile("&(?:(quot|apos|amp|lt|gt)|#(\\d{1,5})|#[xX](\\p{XDigit}{1,4}));");

    static @Nullable Escape at(String text, int at) {
        if (at + 1 == text.length()) {
            return null;
        }
        return switch (text.charAt(at)) {
            case '\\' -> json(text, at + 1);
            case '%' -> hex(text, at + 1, 2);
            case '&' -> html(text, at);
            default -> null;
        };
    }

    private static @Nullable Escape json(String text, int at) {
        if (text.charAt(at) == 'u') {
            return hex(text, at + 1, 4);
        }
        int index = "\"\\/nrt".indexOf(text.charAt(at));
        return index < 0 ? null : new Escape("\"\\/\n\r\t".charAt(index), at + 1);
    }

    private static @Nullable Escape hex(String text, int start, int digits) {
        int end = start + digits;
        for (int at = start; at < end; at++) {
            if (at == text.length() || !HexFormat.isHexDigit(text.charAt(at))) {
                return null;
            }
        }
        return new Escape((char) HexFormat.fromHexDigits(text, start, end), end);
    }

    private static @Nullable Escape html(String text, int at) {
        Matcher entity = ENTITY.matcher(text).region(at, text.length());
        if (!entity.lookingAt()) {
            return null;
        }
        int value;
        if (entity.group(1) != null) {
            value = switch (entity.group(1)) {
                case "quot" -> '"';
                case "apos" -> '\'';
                case "lt" -> '<';
                case "gt" -> '>';
                default -> '&';
            };
        } else {
            value = entity.group(2) != null ? Integer.parseInt(entity.group(2)) : Integer.parseInt(entity.group(3), 16);
        }
        return new Escape((char) value, entity.end());
    }
}
