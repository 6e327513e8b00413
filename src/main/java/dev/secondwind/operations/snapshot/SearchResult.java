package dev.secondwind.operations.snapshot;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.search.SelectionFilter;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The messages of a snapshot that one selection means, from which pages are cut. */
final class SearchResult {

    /** A message's place in the order of pages. It means the same in every snapshot, and on every instance. */
    record PageToken(long time, long ref) {

        static final PageToken START = new PageToken(Long.MIN_VALUE, Long.MIN_VALUE);

        static PageToken parse(@Nullable String page) {
            if (page == null) {
                return START;
            }
            Assert.isTrue(page.matches("[0-9a-f]{32}"), "page must be the value of next from the previous page");
            return new PageToken(Long.parseUnsignedLong(page, 0, 16, 16), Long.parseUnsignedLong(page, 16, 32, 16));
        }

        String token() {
            return MaskedMessage.hex(time) + MaskedMessage.hex(ref);
        }
    }

    private record Slice<T>(List<T> items, @Nullable String next) {}

    private final SnapshotIndex index;
    private final Selection selection;
    private final BitSet rows;
    private volatile @Nullable FailureCounts failureCounts;

    SearchResult(SnapshotIndex index, Selection selection) {
        this.index = index;
        this.selection = selection;
        this.rows = index.select(new SelectionFilter(selection));
    }

    /** The matches by their positions, which are the same on every instance. */
    BitSet positions() {
        BitSet positions = new BitSet(index.size());
        for (int position = 0; position < index.size(); position++) {
            positions.set(position, rows.get(index.row(position)));
        }
        return positions;
    }

    boolean isEmpty() {
        return rows.isEmpty();
    }

    long[] refs() {
        return rows.stream().mapToLong(index::ref).toArray();
    }

    Optional<DeadLetterPage.Detail> first(boolean waiting) {
        return slice(PageToken.START, 1, true, (message, copies) -> message.detail(copies, waiting)).items().stream()
                .findFirst();
    }

    DeadLetterPage page(PageToken after, int size, long others, DeadLetterPage.Snapshot snapshot) {
        FailureCounts counts = failureCounts;
        if (counts == null) {
            counts = FailureCounts.of(index, rows);
            failureCounts = counts;
        }
        SelectionFilter filter = new SelectionFilter(selection);
        Slice<Row> slice = slice(
                after, size, filter.needsBodies(), (message, copies) -> message.row(copies, filter.matches(message)));
        return new DeadLetterPage(
                rows.cardinality(), others, counts.groups(), counts.timeline(), slice.items(), slice.next(), snapshot);
    }

    /** Identical messages make one item, and the view is told how many they are. */
    private <T> Slice<T> slice(
            PageToken after, int size, boolean wholeBodies, BiFunction<MaskedMessage, Integer, T> view) {
        Map<Integer, Integer> copies = new LinkedHashMap<>();
        BitSet wanted = new BitSet();
        PageToken last = after;
        int position = nextMatch(index.after(after.time(), after.ref()));
        while (position < index.size() && copies.size() < size) {
            int row = index.row(position);
            last = new PageToken(index.time(row), index.ref(row));
            int end = index.after(last.time(), last.ref());
            copies.put(row, end - position);
            wanted.set(row);
            position = nextMatch(end);
        }
        Map<Integer, T> items = new HashMap<>();
        index.each(
                wanted,
                wholeBodies,
                (message, row) -> items.put(row, view.apply(message, copies.getOrDefault(row, 1))));
        return new Slice<>(
                copies.keySet().stream()
                        .map(items::get)
                        .filter(Objects::nonNull)
                        .toList(),
                position < index.size() ? last.token() : null);
    }

    private int nextMatch(int from) {
        int position = from;
        while (position < index.size() && !rows.get(index.row(position))) {
            position++;
        }
        return position;
    }
}
