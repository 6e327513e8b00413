package dev.secondwind.envelope;

import dev.secondwind.FailedAttempt;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The failure history as one readable header: a line for each attempt, with tabs between its fields. */
public final class FailureHistory {

    static final int MOST_ENTRIES = 20;
    private static final int LINE_CHARS = 700;
    private static final int FIELDS = 6;

    private record FormattedTime(long millis, String text) {}

    private static volatile FormattedTime latest = new FormattedTime(0, Instant.EPOCH.toString());

    private FailureHistory() {}

    /** Once it is full, the first failure stays, as it often is the real cause, and the oldest of the rest goes. */
    static String append(String history, int attempt, long now, ApplicationInstance instance, Throwable failure) {
        String entry = attempt + "\t" + format(now) + "\t" + instance.application() + "\t"
                + instance.host() + "\t" + SafeText.line(failure.getClass().getName(), 200) + "\t"
                + SafeText.cut(StackTraces.message(failure), 200);
        if (history.isEmpty()) {
            return entry;
        }
        List<String> lines = history.lines()
                .map(line -> SafeText.cut(line, LINE_CHARS))
                .collect(Collectors.toCollection(ArrayList::new));
        lines.add(entry);
        if (lines.size() > MOST_ENTRIES) {
            lines.subList(1, lines.size() - MOST_ENTRIES + 1).clear();
        }
        return String.join("\n", lines);
    }

    /** In a storm, many failures share a millisecond. */
    static String format(long millis) {
        FormattedTime formatted = latest;
        if (formatted.millis() != millis) {
            formatted = new FormattedTime(millis, Instant.ofEpochMilli(millis).toString());
            latest = formatted;
        }
        return formatted.text();
    }

    /** Skips what it cannot read. */
    public static List<FailedAttempt> parse(String history) {
        List<FailedAttempt> attempts = new ArrayList<>();
        history.lines()
                .limit(MOST_ENTRIES)
                .map(line -> line.split("\t", FIELDS))
                .forEach(fields -> {
                    long attempt = Headers.number(fields[0]);
                    Instant at = fields.length == FIELDS ? instant(fields[1]) : null;
                    if (at != null && attempt > 0 && attempt <= Integer.MAX_VALUE) {
                        attempts.add(new FailedAttempt((int) attempt, at, fields[2], fields[3], fields[4], fields[5]));
                    }
                });
        return attempts;
    }

    static @Nullable Instant instant(String text) {
        try {
            return Instant.parse(text);
        } catch (DateTimeParseException e) {
            return null;
        }
    }
}
