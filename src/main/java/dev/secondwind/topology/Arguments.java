package dev.secondwind.topology;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** The arguments of the queues that we declare. The broker never lets them change, so neither can these. */
public final class Arguments {

    public static final String TYPE = "x-queue-type";
    public static final String TTL = "x-message-ttl";
    public static final String DLX = "x-dead-letter-exchange";
    public static final String DLK = "x-dead-letter-routing-key";
    public static final String OVERFLOW = "x-overflow";
    public static final String DELIVERY_LIMIT = "x-delivery-limit";
    public static final String SINGLE_ACTIVE_CONSUMER = "x-single-active-consumer";

    /** Where a group's queue sends what the broker itself dead-letters. */
    public static final String OUR_DLX = "secondwind.dlx";

    /** A delivery limit that no amount of looking or crashing reaches. */
    public static final long AS_GOOD_AS_NO_LIMIT = 1_000_000;

    /** A policy can set a delivery limit unseen. Under a limit of 3, this leaves one delivery for a reader that dies. */
    public static final long LOOKS_BEFORE_COPY = 2;

    /** What makes a queue a delay queue, and so must match where one exists. */
    static final Set<String> OF_A_DELAY = Set.of(TTL, DLX, DLK);

    /** Classic, as such a queue has no delivery limit. */
    static final Map<String, Object> SAVED = Map.of(TYPE, "classic", OVERFLOW, "reject-publish");

    static final String ERROR_QUEUE_SUFFIX = ".retry.error";

    private static final String STRATEGY = "x-dead-letter-strategy";

    private Arguments() {}

    /**
     * Whether a dead-letter queue with these arguments passes whatever the broker takes out of it to an error queue, so
     * that looking at it loses nothing under any delivery limit. Those of format 1 do not.
     */
    public static boolean hasSafetyNet(Map<String, Object> arguments) {
        String errorQueue = String.valueOf(arguments.get(DLK));
        return errorQueue.endsWith(ERROR_QUEUE_SUFFIX)
                && arguments
                        .entrySet()
                        .containsAll(deadLettering("", errorQueue).entrySet().stream()
                                .filter(argument -> !argument.getKey().equals(DELIVERY_LIMIT))
                                .toList());
    }

    /**
     * After how many looks a message must be replaced with a fresh copy, as giving it back could delete it. It is for a
     * queue with these arguments that has no safety net.
     *
     * @param rabbitMq4 before that version, a limit of -1 means 0
     */
    public static long looksBeforeCopy(Map<String, Object> arguments, boolean rabbitMq4) {
        return arguments.get(DELIVERY_LIMIT) instanceof Number limit && (limit.longValue() >= 0 || !rabbitMq4)
                ? Math.max(0, Math.min(LOOKS_BEFORE_COPY, limit.longValue() - 1))
                : LOOKS_BEFORE_COPY;
    }

    /** Looking at a message counts as a delivery, and "unlimited" (-1) destroys messages on 3.10. */
    public static Map<String, Object> keeping() {
        return Map.of(TYPE, "quorum", DELIVERY_LIMIT, Integer.MAX_VALUE);
    }

    /** Without the overflow setting, the broker silently falls back to dead-lettering that can lose messages. */
    static Map<String, Object> deadLettering(String exchange, String key) {
        Map<String, Object> arguments = new HashMap<>(keeping());
        arguments.putAll(Map.of(DLX, exchange, DLK, key, STRATEGY, "at-least-once", OVERFLOW, "reject-publish"));
        return arguments;
    }

    static Map<String, Object> group(String queue, boolean classic) {
        return classic ? Map.of(TYPE, "classic", DLX, OUR_DLX, DLK, queue) : deadLettering(OUR_DLX, queue);
    }
}
