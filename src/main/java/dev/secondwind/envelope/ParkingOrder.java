package dev.secondwind.envelope;

import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A dead letter's place among those of its key, which a search or the broker may shuffle in their queue. It is stored as
 * {@code lane:microseconds}. A lane is a short hash of the key: it gives no secret away, and keys that share one are
 * merely kept in order together.
 */
public final class ParkingOrder {

    public static final long NONE = -1;

    private static final int LANES = 2_048;
    private static final int TIME_BITS = 52;
    private static final long TIME_MASK = (1L << TIME_BITS) - 1;
    private static final Pattern STORED = Pattern.compile("([0-9]{1,4}):([0-9]{1,16})");

    /** Two messages of a key can be parked within one tick of the clock. */
    private static final AtomicLong LATEST = new AtomicLong();

    private ParkingOrder() {}

    /** A number that sorts by lane and then by time, or {@link #NONE}. */
    public static long of(RawMessage letter) {
        String text = Headers.text(letter.headers().get(Headers.ORDER));
        if (text == null) {
            return NONE;
        }
        Matcher stored = STORED.matcher(text);
        if (!stored.matches()) {
            return NONE;
        }
        long lane = Long.parseLong(stored.group(1));
        long time = Long.parseLong(stored.group(2));
        return lane < LANES && time <= TIME_MASK ? lane << TIME_BITS | time : NONE;
    }

    /** The lowest place in the same lane. */
    public static long lane(long place) {
        return place & ~TIME_MASK;
    }

    public static long time(long place) {
        return place & TIME_MASK;
    }

    /** Null for a message with no readable key. A replay that fails again keeps its time, and so stays ahead. */
    static @Nullable String stamp(ReceivedMessage received, KeyLocation location, long now) {
        String key;
        try {
            key = location.read(received.raw);
        } catch (IllegalArgumentException e) {
            return null;
        }
        if (key == null) {
            return null;
        }
        long earlier = received.headersAreOurs ? of(received.raw) : NONE;
        long time = earlier != NONE ? time(earlier) : LATEST.updateAndGet(last -> Math.max(last + 1, now * 1_000));
        return Math.floorMod(key.hashCode(), LANES) + ":" + time;
    }
}
