package dev.secondwind.policy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.springframework.boot.convert.DurationStyle;

/** Durations as people type them, and as they appear in queue names. */
public final class Durations {

    private static final Pattern NUMBER = Pattern.compile("[+-]?[0-9.]+");
    private static final Pattern GAP_BEFORE_UNIT = Pattern.compile("(?<=[0-9])\\s+(?=[a-zA-Z])");
    private static final List<Map.Entry<String, Long>> UNITS = List.of(
            Map.entry("d", 86_400_000L), Map.entry("h", 3_600_000L), Map.entry("m", 60_000L), Map.entry("s", 1_000L));

    private Durations() {}

    /** @throws IllegalArgumentException with a sentence for the user, unless it is whole milliseconds up to the limit */
    public static Duration parse(String typed, Duration limit) {
        String text =
                GAP_BEFORE_UNIT.matcher(typed.replace('\u00a0', ' ').strip()).replaceAll("");
        if (NUMBER.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "'%s' has no unit. Add one of ms, s, m, h or d, as in 5s".formatted(text));
        }
        Duration duration;
        try {
            duration = DurationStyle.detectAndParse(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'%s' is not a duration. Write a whole number and a unit, as in 500ms, 5s, 10m, 2h or 1d"
                            .formatted(text),
                    e);
        }
        if (duration.isNegative()) {
            throw new IllegalArgumentException("'%s' is negative. Remove the minus sign".formatted(text));
        }
        if (duration.compareTo(limit) > 0) {
            throw new IllegalArgumentException("'%s' is too long. The limit is %s".formatted(text, name(limit)));
        }
        if (duration.toNanosPart() % 1_000_000 != 0) {
            throw new IllegalArgumentException(
                    "'%s' is finer than the broker's clock. Use whole milliseconds".formatted(text));
        }
        return duration;
    }

    /** The duration in its largest whole unit. Queue names depend on this, so it can never change. */
    public static String name(Duration duration) {
        long millis = duration.toMillis();
        for (Map.Entry<String, Long> unit : UNITS) {
            if (millis != 0 && millis % unit.getValue() == 0) {
                return millis / unit.getValue() + unit.getKey();
            }
        }
        return millis == 0 ? "0s" : millis + "ms";
    }
}
