package dev.secondwind;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers "where did my message go?" for every application on the virtual host. The bean exists when
 * {@code secondwind.journal.enabled} is true.
 *
 * <p>Calls block while they read the broker. They throw {@link IllegalArgumentException}, naming the parameter, for bad
 * input, and {@code AmqpException} when the broker cannot be read.
 */
public interface MessageJournal {

    /** Everything that is known about one message id. */
    MessageTrace find(String id);

    /** Messages in the order in which the journal first heard of them. */
    Page search(Search search);

    /** Every group that the journal knows, with the state of its queues now. */
    List<GroupReport> groups();

    /**
     * All conditions that are set must hold. A business key, a topic or a time is required. White space around a key
     * or a topic is ignored.
     *
     * @param from inclusive; null for the start of the journal
     * @param to exclusive; null for now
     * @param size from 1 to 1,000
     * @param page the previous page's {@link Page#next}; null for the first
     */
    record Search(
            @Nullable String businessKey,
            @Nullable String topic,
            @Nullable Instant from,
            @Nullable Instant to,
            int size,
            @Nullable String page) {

        public static final int DEFAULT_SIZE = 50;

        public static Search byBusinessKey(String businessKey) {
            return new Search(businessKey, null, null, null, DEFAULT_SIZE, null);
        }

        public static Search byTopic(String topic, Instant from, Instant to) {
            return new Search(null, topic, from, to, DEFAULT_SIZE, null);
        }

        /** The same search, from where the given page ended. */
        public Search after(Page previous) {
            return new Search(businessKey, topic, from, to, size, previous.next());
        }
    }

    /**
     * @param next null on the last page
     * @param warnings why the answer may be incomplete; empty if nothing is known to be missing
     */
    record Page(
            List<MessageTrace.Summary> messages, @Nullable String next, List<String> warnings) {}
}
