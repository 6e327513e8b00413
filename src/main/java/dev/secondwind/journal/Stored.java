package dev.secondwind.journal;

import java.nio.IntBuffer;
import java.util.List;

/** The body of one message in one of the journal's two streams. */
sealed interface Stored {

    Source source();

    /** In the event stream. */
    record Batch(Source source, List<Event> events) implements Stored {}

    /** In the event stream. Its writer watches for it, as that is how a publisher can learn an offset. */
    record Mark(Source source, long number) implements Stored {}

    /** In the index. It replaces the instance's earlier ones. */
    record Roster(Source source, List<Declared> queues) implements Stored {}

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
            Source source,
            long at,
            long until,
            boolean stopping,
            long from,
            long to,
            long earliest,
            long latest,
            long dropped,
            IntBuffer terms)
            implements Stored {

        boolean mayHave(int term) {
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
