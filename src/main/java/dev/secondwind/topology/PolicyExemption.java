package dev.secondwind.topology;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The command that takes our queues out of a broker policy. Only the policy with the highest priority applies. */
public final class PolicyExemption {

    private static final Pattern OUR_QUEUES = Pattern.compile("\\.(dlq|paused|(retry|hop)\\.[a-z0-9]+)$");

    private PolicyExemption() {}

    /** For all queues with our default names if the queue has one, and otherwise for that queue alone. */
    public static String command(@Nullable String vhost, String queue) {
        boolean usual = OUR_QUEUES.matcher(queue).find();
        // A policy cannot be empty, so it repeats an argument that our queues have anyway.
        return "rabbitmqctl set_policy -p %s --priority 1000 --apply-to queues %s %s '{\"overflow\":\"reject-publish\"}'"
                .formatted(
                        quoted(requireNonNullElse(vhost, "/")),
                        quoted(usual ? "secondwind" : "secondwind-" + queue),
                        quoted(usual ? OUR_QUEUES.pattern() : "^" + queue.replaceAll("\\p{Punct}", "\\\\$0") + "$"));
    }

    private static String quoted(String word) {
        return word.matches("[\\w/.-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }
}
