package dev.secondwind.chaos;

import java.time.Duration;
import java.util.List;

/** The topology, and what each numbered message does to its handler. */
final class Workload {

    static final String VHOST = "chaos";
    static final String USER = "chaos";
    static final String TOPIC = "orders";
    static final String QUEUE = "orders.work";
    static final String DLQ = dlq(QUEUE);

    /** In the production profile. Its messages have negative numbers. */
    static final String SLOW_QUEUE = "orders.slow";

    static final Duration SLOW_CALL = Duration.ofSeconds(1);
    static final int SLOW_CONSUMERS = 4;

    /** About three minutes of work, so that the same messages are still there after many faults. */
    static final int SLOW_BACKLOG = 1_500;

    /** Another group's queue on the same topic, for every message that fails. Only the checker reads it. */
    static final String WITNESS = "orders.witness";

    static final String FAILING_KEYS = "#.failing";
    static final List<Duration> DELAYS = List.of(Duration.ofMillis(300), Duration.ofSeconds(1));
    static final int MOST_ATTEMPTS = DELAYS.size() + 1;

    /** Each process numbers its messages from a multiple of this. */
    static final long NUMBERS_PER_PROCESS = 1_000_000_000;

    static final String KEY_HEADER = "account";
    static final int PARALLEL_KEYS = 16;

    /** In a keyed run, the numbers of one key are this far apart. Each process has keys of its own. */
    static final int KEY_STEP = 10_000;

    /** Where a keyed consumer keeps its blocked keys, and the queue that decides which instance is active. */
    static final List<String> KEY_QUEUES =
            List.of(QUEUE + ".retry.keys", QUEUE + ".retry.backlog", QUEUE + ".retry.active");

    private static final int BODY_BYTES = 200;
    private static final long OUTAGE_MILLIS = 5_000;

    enum Behaviour {
        FINE,
        /** Fails once or twice. */
        FLAKY,
        /** Fails for its first seconds, so it is parked, and succeeds after a replay. */
        OUTAGE,
        POISON
    }

    private Workload() {}

    static String dlq(String queue) {
        return queue + ".dlq";
    }

    static boolean isSlow(long number) {
        return number < 0;
    }

    static String key(long number) {
        return number / NUMBERS_PER_PROCESS + "-" + number % KEY_STEP;
    }

    static boolean isFirstOfKey(long number) {
        return number % NUMBERS_PER_PROCESS < KEY_STEP;
    }

    static long previousOfKey(long number) {
        return number - KEY_STEP;
    }

    static Behaviour behaviour(long seed, long number) {
        int draw = new java.util.SplittableRandom(seed * 31 + number).nextInt(1_000);
        return draw < 900
                ? Behaviour.FINE
                : draw < 975 ? Behaviour.FLAKY : draw < 995 ? Behaviour.OUTAGE : Behaviour.POISON;
    }

    static boolean fails(long seed, long number, int attempt, long ageMillis) {
        return switch (behaviour(seed, number)) {
            case FINE -> false;
            case FLAKY -> attempt <= 1 + Math.floorMod(number, 2);
            case OUTAGE -> ageMillis < OUTAGE_MILLIS;
            case POISON -> true;
        };
    }

    static String routingKey(long seed, long number) {
        return (isSlow(number) ? SLOW_QUEUE : QUEUE)
                + (behaviour(seed, number) == Behaviour.FINE ? ".fine" : ".failing");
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
