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
    public static final String DELIVERY_LIMIT = "x-delivery-limit";
    public static final String SINGLE_ACTIVE_CONSUMER = "x-single-active-consumer";

    /** Where a group's queue sends what the broker itself dead-letters. */
    public static final String OUR_DLX = "secondwind.dlx";

    /** A delivery limit that no amount of looking or crashing reaches. */
    public static final long AS_GOOD_AS_NO_LIMIT = 1_000_000;

    /** What makes a queue a delay queue, and so must match where one exists. */
    static final Set<String> OF_A_DELAY = Set.of(TTL, DLX, DLK);

    private Arguments() {}

    /** Looking at a message counts as a delivery, and "unlimited" (-1) destroys messages on 3.10. */
    public static Map<String, Object> keeping() {
        return Map.of(TYPE, "quorum", DELIVERY_LIMIT, Integer.MAX_VALUE);
    }

    /** Without the overflow setting, the broker silently falls back to dead-lettering that can lose messages. */
    static Map<String, Object> deadLettering(String exchange, String key) {
        Map<String, Object> arguments = new HashMap<>(keeping());
        arguments.putAll(Map.of(
                DLX, exchange, DLK, key, "x-dead-letter-strategy", "at-least-once", "x-overflow", "reject-publish"));
        return arguments;
    }

    static Map<String, Object> group(String queue, boolean classic) {
        return classic ? Map.of(TYPE, "classic", DLX, OUR_DLX, DLK, queue) : deadLettering(OUR_DLX, queue);
    }
}
