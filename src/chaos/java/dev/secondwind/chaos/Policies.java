package dev.secondwind.chaos;

import dev.secondwind.rig.Management;
import dev.secondwind.rig.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * The broker policies that come and go in the production profile. None orders a message's deletion outright, as a TTL or
 * drop-head on a queue with no dead-letter exchange would. So the checker excuses no loss.
 */
final class Policies {

    private static final String NAME = "passing";
    private static final String EVERY_QUEUE = ".*";

    private record Policy(String pattern, Map<String, Object> definition) {}

    private static final Policy NONE = new Policy(EVERY_QUEUE, Map.of());
    private static final Policy STRICTEST = new Policy(
            EVERY_QUEUE,
            Map.of("delivery-limit", 4, "expires", 60_000, "max-length", 100_000, "overflow", "reject-publish"));
    private static final List<Policy> ALL = List.of(
            STRICTEST,
            NONE,
            new Policy(EVERY_QUEUE, Map.of("delivery-limit", 5)),
            new Policy(EVERY_QUEUE, Map.of("expires", 60_000)),
            new Policy(EVERY_QUEUE, Map.of("max-length", 100_000, "overflow", "reject-publish")),
            // A delay queue dead-letters what expires, so this only brings retries back too soon.
            new Policy("\\.retry\\.\\d", Map.of("message-ttl", 100)));

    private final Management management;
    private final Random shuffler;
    private final List<Policy> upcoming = new ArrayList<>(ALL);
    private Policy current = NONE;

    Policies(Management management, long seed) {
        this.management = management;
        this.shuffler = new Random(seed);
        // Even the shortest run meets the strictest.
        Collections.shuffle(upcoming.subList(1, upcoming.size()), shuffler);
    }

    /** Only the policy with the highest priority applies to a queue, so a harmless one shields it from the others. */
    void exempt(String queue) {
        put("exempt", new Policy("^" + Pattern.quote(queue) + "$", Map.of("delivery-limit", 1_000_000)), 1);
    }

    /** Replaces the policy with the next in a shuffled order, and describes that. */
    String next() {
        if (upcoming.isEmpty()) {
            upcoming.addAll(ALL);
            Collections.shuffle(upcoming, shuffler);
        }
        current = upcoming.remove(0);
        restore();
        return current.equals(NONE) ? "none" : new TreeMap<>(current.definition()) + " on " + current.pattern();
    }

    /** Makes every queue refuse publishes above this length, until {@link #restore}. */
    void limitLength(int messages) {
        Map<String, Object> definition =
                new HashMap<>(current.pattern().equals(EVERY_QUEUE) ? current.definition() : Map.of());
        definition.putAll(Map.of("max-length", messages, "overflow", "reject-publish"));
        put(NAME, new Policy(EVERY_QUEUE, definition), 0);
    }

    void restore() {
        if (current.equals(NONE)) {
            persistently(() -> management.list("policies", Workload.VHOST).stream()
                    .filter(policy -> policy.path("name").asString().equals(NAME))
                    .forEach(policy -> management.deletePolicy(Workload.VHOST, NAME)));
        } else {
            put(NAME, current, 0);
        }
    }

    private void put(String name, Policy policy, int priority) {
        Map<String, Object> body = Map.of(
                "pattern",
                policy.pattern(),
                "definition",
                policy.definition(),
                "priority",
                priority,
                "apply-to",
                "queues");
        persistently(() -> management.put(body, "policies", Workload.VHOST, name));
    }

    /** A node that has just come back can refuse a change. */
    private static void persistently(Runnable change) {
        Waiting.await("the broker to change a policy")
                .atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(500))
                .ignoreExceptions()
                .untilAsserted(change::run);
    }
}
