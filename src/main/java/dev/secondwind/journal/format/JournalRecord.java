package dev.secondwind.journal.format;

import java.nio.IntBuffer;
import java.time.Duration;
import java.util.List;

/** The body of one message in one of the journal's two streams. */
public sealed interface JournalRecord {

    WriterIdentity source();

    /** In the event stream. */
    record EventBatch(WriterIdentity source, List<JournalEvent> events) implements JournalRecord {}

    /** In the event stream. Its writer watches for it, as that is how a publisher can learn an offset. */
    record OffsetMarker(WriterIdentity source, long number) implements JournalRecord {}

    /** In the index. It replaces the instance's earlier ones. */
    record QueueList(WriterIdentity source, List<DeclaredQueue> queues) implements JournalRecord {}

    /**
     * In the index: what the instance wrote since its last checkpoint, and what it will do next.
     *
     * @param until it may write events after {@code to} up to this time; 0 if it writes a checkpoint before any more
     * @param from the first offset that those events can have
     * @param to the last one; -1 if there were none and none follow
     * @param earliest of the origins in those events
     * @param dropped how many events it has lost since its last checkpoint
     * @param terms the sorted hashes of their ids, business keys and topics
     */
    record Checkpoint(
            WriterIdentity source,
            long at,
            long until,
            boolean stopping,
            long from,
            long to,
            long earliest,
            long latest,
            long dropped,
            IntBuffer terms)
            implements JournalRecord {

        /** Bounds what a look-up reads beyond the index, and is the instance's heartbeat. */
        public static final Duration INTERVAL = Duration.ofMinutes(2);

        public boolean mayHave(int term) {
            int low = 0;
            int high = terms.limit();
            while (low < high) {
                int middle = (low + high) >>> 1;
                if (terms.get(middle) < term) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return low < terms.limit() && terms.get(low) == term;
        }
    }
}
