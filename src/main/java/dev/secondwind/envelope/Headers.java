package dev.secondwind.envelope;

import com.rabbitmq.client.LongString;
import dev.secondwind.SecondWindHeaders;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The names of the stored headers, and reading values that anyone may have written. */
final class Headers {

    static final String PREFIX = "secondwind-";
    static final String ATTEMPT = SecondWindHeaders.ATTEMPT;
    static final String QUEUE = SecondWindHeaders.QUEUE;
    static final String HISTORY = "secondwind-history";
    static final String EXCHANGE = "secondwind-exchange";
    static final String ROUTING_KEY = "secondwind-routing-key";
    static final String FRAME = "secondwind-frame";
    static final String SINCE = "secondwind-since";
    static final String DUE = "secondwind-due";
    static final String NOT_BEFORE = "secondwind-not-before";
    static final String BORN = "secondwind-born";
    static final String SUSPECT = "secondwind-suspect";
    static final String EXPIRATION = "secondwind-expiration";
    static final String USER_ID = "secondwind-user-id";
    static final String CC = "secondwind-cc";
    static final String PACKED = "secondwind-packed";

    /** Marks a dead letter, so that one which comes back to its queue is known as a replay. */
    static final String DLQ = "secondwind-dlq";

    static final String REASON = "secondwind-reason";
    static final String EXCEPTION = "secondwind-exception";
    static final String APPLICATION = "secondwind-application";
    static final String HOST = "secondwind-host";
    static final String FAILED_AT = "secondwind-failed-at";
    static final String ORDER = "secondwind-order";
    static final String HANDLED = "secondwind-handled";
    static final String HANDLER_ROUNDS = "secondwind-handler-rounds";

    // The sender writes these as the producer, so they hold on every queue, and every copy keeps them.
    static final String BORN_AT = "secondwind-born-at";
    static final String BORN_APPLICATION = "secondwind-born-application";
    static final String BORN_HOST = "secondwind-born-host";
    static final String BUSINESS_KEY = "secondwind-business-key";

    static final String EXCEPTION_MESSAGE = "x-exception-message";
    static final String STACK_TRACE = "x-exception-stacktrace";
    static final String ORIGINAL_EXCHANGE = "x-original-exchange";
    static final String ORIGINAL_ROUTING_KEY = "x-original-routingKey";

    static final String PLUGIN_DELAY = "x-delay";
    static final String DEATH = "x-death";

    /** A copy of {@link #DEATH} on a dead letter that we published again, as RabbitMQ 4 would overwrite that. */
    static final String KEPT_DEATH = "secondwind-death";

    static final String DELIVERY_COUNT = "x-delivery-count";

    private static final Set<String> SENDERS = Set.of(BORN_AT, BORN_APPLICATION, BORN_HOST, BUSINESS_KEY);
    private static final Set<String> SPRINGS =
            Set.of(EXCEPTION_MESSAGE, STACK_TRACE, ORIGINAL_EXCHANGE, ORIGINAL_ROUTING_KEY);
    private static final Set<String> BROKERS = Set.of(
            DEATH,
            KEPT_DEATH,
            DELIVERY_COUNT,
            "x-acquired-count",
            "x-first-death-exchange",
            "x-first-death-queue",
            "x-first-death-reason",
            "x-last-death-exchange",
            "x-last-death-queue",
            "x-last-death-reason");
    private static final Pattern WHOLE_NUMBER = Pattern.compile("[0-9]{1,18}");

    private Headers() {}

    /** Ours, and about one queue. The sender's stamps have our prefix too, but travel like any header of a producer's. */
    static boolean isAboutAQueue(String name) {
        return name.startsWith(PREFIX) && !SENDERS.contains(name);
    }

    static boolean isBookkeeping(String name) {
        return BROKERS.contains(name);
    }

    static boolean isSpringsReport(String name) {
        return SPRINGS.contains(name);
    }

    static @Nullable String text(@Nullable Object value) {
        return value instanceof LongString || value instanceof String ? value.toString() : null;
    }

    /** A whole number from 0, also as text since the management UI publishes text; -1 for anything else. */
    static long number(@Nullable Object value) {
        if (value instanceof Integer || value instanceof Long || value instanceof Short || value instanceof Byte) {
            return Math.max(-1, ((Number) value).longValue());
        }
        String text = text(value);
        return text != null && WHOLE_NUMBER.matcher(text).matches() ? Long.parseLong(text) : -1;
    }
}
