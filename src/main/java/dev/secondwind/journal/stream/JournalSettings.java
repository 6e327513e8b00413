package dev.secondwind.journal.stream;

import dev.secondwind.config.JournalProperties;
import dev.secondwind.config.PropertyChecks;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Declaration.OfQueue;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.util.Assert;
import org.springframework.util.unit.DataSize;

/**
 * The checked {@code secondwind.journal} properties, and the two streams that they describe.
 *
 * @param chosen the arguments that the user set, which streams that exist have to match
 */
public record JournalSettings(Duration retention, long maxBytes, Set<String> chosen) {

    public static final String EVENTS = "secondwind.journal";
    public static final String INDEX = "secondwind.journal.index";

    private static final String MAX_AGE = "x-max-age";
    private static final String MAX_BYTES = "x-max-length-bytes";

    /** The broker drops whole segments, and its own are 500 MB. */
    private static final int SEGMENTS = 128;

    public static JournalSettings of(JournalProperties typed) {
        Set<String> chosen = new HashSet<>();
        Duration retention = Duration.ofDays(3);
        DataSize size = DataSize.ofGigabytes(1);
        if (typed.retention() != null) {
            chosen.add(MAX_AGE);
            retention = PropertyChecks.duration(
                    "secondwind.journal.retention", typed.retention(), Duration.ofHours(1), Duration.ofDays(365));
        }
        if (typed.maxSize() != null) {
            chosen.add(MAX_BYTES);
            size = PropertyChecks.value("secondwind.journal.max-size", typed.maxSize(), given -> {
                Assert.isTrue(
                        given.toMegabytes() >= 1,
                        "it is too small. Write at least 1MB, with a unit, as in 500MB or 2GB");
                return given;
            });
        }
        return new JournalSettings(retention, size.toBytes(), chosen);
    }

    List<Declaration> streams(Set<String> required) {
        return List.of(stream(EVENTS, maxBytes / 4 * 3, required), stream(INDEX, maxBytes / 4, required));
    }

    private OfQueue stream(String name, long bytes, Set<String> required) {
        return new OfQueue(
                name,
                Map.of(
                        Arguments.TYPE,
                        "stream",
                        MAX_AGE,
                        retention.toSeconds() + "s",
                        MAX_BYTES,
                        bytes,
                        "x-stream-max-segment-size-bytes",
                        Math.min(bytes / SEGMENTS, 500_000_000L)),
                required);
    }
}
