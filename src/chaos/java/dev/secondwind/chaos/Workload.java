package dev.secondwind.chaos;

import java.time.Duration;
import java.util.List;

/** The topology, and what each numbered message does to its handler. */
final class Workload {

    static final String VHOST = "chaos";
    static final String USER = "chaos";
    static final String TOPIC = "orders";
    static final String QUEUE = "orders.work";
    static final String DLQ = QUEUE + ".dlq";

    /** Another group's queue on the same topic, for every message that fails. Only the checker reads it. */
    static final String WITNESS = "orders.witness";

    static final String FAILING_KEY = "order.failing";
    static final List<Duration> DELAYS = List.of(Duration.ofMillis(300), Duration.ofSeconds(1));
    static final int MOST_ATTEMPTS = DELAYS.size() + 1;

    /** Each process numbers its messages from a multiple of this. */
    static final long NUMBERS_PER_PROCESS = 1_000_000_000;

    private static final int BODY_BYTES = 200;
    private static final long OUTAGE_MILLIS = 5_000;

    enum Fate {
        FINE,
        /** Fails once or twice. */
        FLAKY,
        /** Fails for its first seconds, so it is parked, and succeeds after a replay. */
        OUTAGE,
        POISON
    }

    private Workload() {}

    static Fate fate(long seed, long number) {
        int dice = new java.util.SplittableRandom(seed * 31 + number).nextInt(1_000);
        return dice < 900 ? Fate.FINE : dice < 975 ? Fate.FLAKY : dice < 995 ? Fate.OUTAGE : Fate.POISON;
    }

    static boolean fails(long seed, long number, int attempt, long ageMillis) {
        return switch (fate(seed, number)) {
            case FINE -> false;
            case FLAKY -> attempt <= 1 + number % 2;
            case OUTAGE -> ageMillis < OUTAGE_MILLIS;
            case POISON -> true;
        };
    }

    static String routingKey(long seed, long number) {
        return fate(seed, number) == Fate.FINE ? "order.fine" : FAILING_KEY;
    }

    static byte[] body(long number, long sentAt) {
        return java.nio.ByteBuffer.allocate(BODY_BYTES)
                .putLong(number)
                .putLong(sentAt)
                .array();
    }

    static long number(byte[] body) {
        return java.nio.ByteBuffer.wrap(body).getLong();
    }

    static long sentAt(byte[] body) {
        return java.nio.ByteBuffer.wrap(body).getLong(Long.BYTES);
    }
}
