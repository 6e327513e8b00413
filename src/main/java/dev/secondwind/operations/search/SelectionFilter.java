package dev.secondwind.operations.search;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage.Match;
import dev.secondwind.envelope.StoredMessage;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells the messages that meet a selection's conditions, for searches and actions alike. Used by one thread. */
public final class SelectionFilter {

    private final Selection selection;
    private final @Nullable Set<String> ids;
    private final @Nullable Long group;
    private final @Nullable SearchQuery query;
    private final long[] refs;
    private final int[] idHashes;

    public SelectionFilter(Selection selection) {
        this.selection = selection;
        this.ids = selection.ids();
        this.group = selection.group() == null ? null : HexFormat.fromHexDigitsToLong(selection.group());
        this.query = selection.text() == null ? null : new SearchQuery(selection.text());
        Set<String> given = ids == null ? Set.of() : ids;
        this.refs = given.stream()
                .filter(id -> id.matches("[0-9a-f]{16}"))
                .mapToLong(HexFormat::fromHexDigitsToLong)
                .sorted()
                .toArray();
        this.idHashes = given.stream().mapToInt(SelectionFilter::hash).sorted().toArray();
    }

    public static int hash(@Nullable String id) {
        return Objects.hashCode(id);
    }

    public boolean test(MaskedMessage message) {
        return fits(message.time(), message.group())
                && (ids == null || hasId(message.id()) || hasRef(message.ref()))
                && (query == null || query.test(message));
    }

    /** Masks the message only where the answer depends on that. */
    public boolean test(StoredMessage message, boolean waiting, MessageMasker masker) {
        boolean named = ids == null || hasId(message.id());
        if ((!named && refs.length == 0) || (group != null && group != message.group())) {
            return false;
        }
        boolean timed = selection.from() != null || selection.to() != null;
        return (!timed || isInTime(MessageMasker.time(message, waiting)))
                && ((named && query == null) || test(masker.masked(message, waiting)));
    }

    /** The answer itself, unless it {@link #needsText}. */
    public boolean mayMatch(long ref, int idHash, long time, long ofGroup) {
        return fits(time, ofGroup) && (ids == null || hasRef(ref) || Arrays.binarySearch(idHashes, idHash) >= 0);
    }

    public boolean needsText() {
        return ids != null || query != null;
    }

    public boolean needsBodies() {
        return query != null;
    }

    public boolean hasRef(long ref) {
        return Arrays.binarySearch(refs, ref) >= 0;
    }

    public List<Match> matches(MaskedMessage message) {
        return query == null ? List.of() : query.matches(message);
    }

    private boolean hasId(@Nullable String id) {
        return id != null && ids != null && ids.contains(id);
    }

    private boolean fits(long time, long ofGroup) {
        return (group == null || group == ofGroup) && isInTime(MaskedMessage.instant(time));
    }

    private boolean isInTime(@Nullable Instant at) {
        Instant from = selection.from();
        Instant to = selection.to();
        return (from == null || (at != null && !at.isBefore(from))) && (to == null || (at != null && at.isBefore(to)));
    }
}
