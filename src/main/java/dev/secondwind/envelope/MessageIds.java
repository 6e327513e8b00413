package dev.secondwind.envelope;

import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Ids for outgoing messages: version 7 UUIDs, which tell when they were made. They are unique, and not secret. */
public final class MessageIds {

    private static final Pattern VERSION_7 =
            Pattern.compile("[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}");

    private MessageIds() {}

    public static String at(long epochMillis) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new UUID(epochMillis << 16 | 0x7000 | random.nextInt(0x1000), Long.MIN_VALUE | random.nextLong() >>> 2)
                .toString();
    }

    /** Null for any other kind of id. */
    public static @Nullable Instant madeAt(String id) {
        return VERSION_7.matcher(id).matches()
                ? Instant.ofEpochMilli(UUID.fromString(id).getMostSignificantBits() >>> 16)
                : null;
    }
}
