package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.search.MessageMasker;
import dev.secondwind.operations.search.SelectionFilter;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Picks what an action or an export takes, in one pass over the queue. With a snapshot, each of its messages is picked
 * once at most, so of several identical messages the first are taken and those that came later stay.
 */
public final class SelectedMessages {

    private final MessageScope scope;
    private final Selection selection;
    private final SelectionFilter filter;
    private final MessageMasker masker;

    /** The ids that have named no message so far. */
    private final Set<String> unseen;

    private @Nullable HashCounts candidates;

    /** Whether each candidate is known to be selected, even one that is no longer there to be tested. */
    private boolean exact = true;

    private long candidatesAtFirst;
    private long seen;

    SelectedMessages(MessageScope scope, Selection selection, MessageMasker masker) {
        this.scope = scope;
        this.selection = selection;
        this.filter = new SelectionFilter(selection);
        this.masker = masker;
        Set<String> ids = selection.ids();
        this.unseen = new HashSet<>(ids == null ? Set.of() : ids);
    }

    /** @param removed what jobs have taken since the snapshot, in whose place no identical message may be taken */
    SelectedMessages among(long[] refs, List<long[]> removed) {
        HashCounts plan = new HashCounts(refs);
        candidatesAtFirst = plan.left();
        removed.forEach(plan::takeAll);
        candidates = plan;
        return this;
    }

    /** For when no instance has said which of the snapshot's messages the selection means. */
    SelectedMessages somewhereAmong(long[] members, List<long[]> removed) {
        long[] named = LongStream.of(members).filter(filter::hasRef).toArray();
        if (named.length > 0 && LongStream.of(named).distinct().count() == unseen.size()) {
            return among(named, removed);
        }
        exact = selection.withSnapshot(null).equals(Selection.ALL);
        return among(members, removed);
    }

    public boolean pick(StoredMessage message) {
        if (!scope.target().shows(message)) {
            return false;
        }
        if (candidates == null) {
            return filter.test(message, scope.waiting(), masker);
        }
        MaskedMessage masked = candidates.left() == 0 ? null : masker.masked(message, scope.waiting());
        if (masked == null || !candidates.take(masked.ref())) {
            return false;
        }
        seen++;
        if (!unseen.isEmpty()) {
            unseen.remove(message.id());
            unseen.remove(MaskedMessage.hex(masked.ref()));
        }
        return filter.test(masked);
    }

    /** Whether the rest of the queue must be seen, to know how many have left. */
    public boolean awaitsMore() {
        return candidates != null && candidates.left() > 0;
    }

    /** After the pass: how many of the selected messages of the snapshot were not there. */
    public long gone() {
        return exact ? missing() : Math.min(missing(), unseen.size());
    }

    /** After the pass: what the count cannot say. */
    public String remark() {
        return exact || missing() == 0 || selection.ids() != null
                ? ""
                : "%d of the snapshot's messages had already left, and this instance cannot tell how many of them were selected. "
                        .formatted(missing());
    }

    private long missing() {
        return candidatesAtFirst - seen;
    }
}
