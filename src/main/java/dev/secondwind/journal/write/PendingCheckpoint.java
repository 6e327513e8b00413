package dev.secondwind.journal.write;

import dev.secondwind.journal.format.IndexTerm;
import dev.secondwind.journal.format.JournalEvent;
import java.nio.IntBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What the next checkpoint will say about the events written since the last. */
final class PendingCheckpoint {

    /** Keeps a checkpoint near 64 KB, and the events that it leads to near 1 MB. */
    private static final int MAX_TERMS = 16_384;

    private int[] terms = new int[64];
    private int size;
    private @Nullable String lastTopic;

    long earliest = Long.MAX_VALUE;
    long latest;

    void add(JournalEvent event) {
        add(IndexTerm.ID.hash(event.id()));
        JournalEvent.Origin origin = event.origin();
        if (origin != null) {
            earliest = Math.min(earliest, origin.at());
            latest = Math.max(latest, origin.at());
            if (origin.businessKey() != null) {
                add(IndexTerm.BUSINESS_KEY.hash(origin.businessKey()));
            }
            if (!origin.topic().equals(lastTopic)) {
                lastTopic = origin.topic();
                add(IndexTerm.TOPIC.hash(origin.topic()));
            }
        }
    }

    boolean isEmpty() {
        return size == 0;
    }

    boolean isFull() {
        return size >= MAX_TERMS;
    }

    /** Sorted, each once. */
    IntBuffer terms() {
        int[] sorted = Arrays.copyOf(terms, size);
        Arrays.sort(sorted);
        int distinct = 0;
        for (int term : sorted) {
            if (distinct == 0 || sorted[distinct - 1] != term) {
                sorted[distinct++] = term;
            }
        }
        return IntBuffer.wrap(sorted, 0, distinct);
    }

    private void add(int term) {
        if (size == terms.length) {
            terms = Arrays.copyOf(terms, 2 * size);
        }
        terms[size++] = term;
    }
}
