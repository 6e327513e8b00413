package dev.secondwind.journal.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.secondwind.MessageJournal.Page;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.journal.format.IndexTerm;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.query.IndexScan.IndexedRange;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** One page of a search. It keeps no more than that page, and stops reading once nothing earlier can come. */
final class MessageSearch {

    /** A message's place in the order, which is also the token of the page after it. */
    record Position(long at, String id) implements Comparable<Position> {

        static Position parse(String token) {
            try {
                String[] parts = new String(Base64.getUrlDecoder().decode(token), UTF_8).split(" ", 2);
                Assert.isTrue(parts.length == 2, "it has no id");
                return new Position(Long.parseLong(parts[0]), parts[1]);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("page must be the 'next' of an earlier answer", e);
            }
        }

        String token() {
            return Base64.getUrlEncoder().withoutPadding().encodeToString((at + " " + id).getBytes(UTF_8));
        }

        @Override
        public int compareTo(Position other) {
            return at != other.at ? Long.compare(at, other.at) : id.compareTo(other.id);
        }
    }

    private final Search search;
    private final Set<String> keys;
    private final Set<String> topics;
    private final long from;
    private final long to;
    private final @Nullable Position after;

    /** One more than a page, which tells whether another follows. */
    private final NavigableMap<Position, Origin> earliestMatches = new TreeMap<>();

    private final Map<String, Position> positions = new HashMap<>();

    /** The keys and the topics are the spellings of those in the search, and empty where it has none. */
    MessageSearch(Search search, Set<String> keys, Set<String> topics) {
        this.search = search;
        this.keys = keys;
        this.topics = topics;
        this.from = search.from() == null ? Long.MIN_VALUE : search.from().toEpochMilli();
        this.to = search.to() == null ? Long.MAX_VALUE : search.to().toEpochMilli();
        this.after = search.page() == null ? null : Position.parse(search.page());
    }

    Page read(JournalReader reader) {
        IndexTerm kind = keys.isEmpty() ? IndexTerm.TOPIC : IndexTerm.BUSINESS_KEY;
        int[] terms =
                (keys.isEmpty() ? topics : keys).stream().mapToInt(kind::hash).toArray();
        long start = after == null ? from : Math.max(from, after.at());
        IndexScan index = reader.scanIndex(point -> point.latest() >= start
                && point.earliest() < to
                && (terms.length == 0 || IntStream.of(terms).anyMatch(point::mayHave)));
        Consumer<IndexedRange> scan = reader.scan(this::isCandidate, (source, event) -> offer(event));
        index.unindexed().forEach(scan);
        for (IndexedRange range : index.matches()) {
            if (isFull() && range.earliest() > earliestMatches.lastKey().at()) {
                break;
            }
            scan.accept(range);
        }
        String next = null;
        if (isFull()) {
            earliestMatches.pollLastEntry();
            next = earliestMatches.lastKey().token();
        }
        if (after != null) {
            dropThoseListedUpTo(after, reader);
        }
        return new Page(
                earliestMatches.entrySet().stream()
                        .map(found -> reader.masker().summary(found.getKey().id(), found.getValue()))
                        .toList(),
                next,
                reader.warnings(index, from));
    }

    private boolean isFull() {
        return earliestMatches.size() > search.size();
    }

    /** Spares most events the masking. Each is judged again once it is masked, so that no search finds a secret. */
    private boolean isCandidate(JournalEvent event) {
        return positionOf(event) != null;
    }

    /** Null unless the event is one that the search asks for. */
    private @Nullable Position positionOf(JournalEvent event) {
        Origin origin = event.origin();
        return origin != null
                        && origin.at() >= from
                        && origin.at() < to
                        && (topics.isEmpty() || topics.contains(origin.topic()))
                        && (keys.isEmpty() || (origin.businessKey() != null && keys.contains(origin.businessKey())))
                ? new Position(origin.at(), event.id())
                : null;
    }

    private void offer(JournalEvent event) {
        Position position = positionOf(event);
        if (position == null || (after != null && position.compareTo(after) <= 0)) {
            return;
        }
        Position known = positions.get(event.id());
        if (known != null && known.compareTo(position) < 0) {
            return;
        }
        Origin origin = requireNonNull(event.origin());
        Origin earlier = known == null ? null : earliestMatches.remove(known);
        earliestMatches.put(position, earlier == null ? origin : origin.completedBy(earlier));
        positions.put(event.id(), position);
        if (earliestMatches.size() > search.size() + 1) {
            positions.remove(earliestMatches.pollLastEntry().getKey().id());
        }
    }

    /** With no birth stamp, each group gives a message the time of its own delivery, so it has several places. */
    private void dropThoseListedUpTo(Position limit, JournalReader reader) {
        int[] terms = earliestMatches.entrySet().stream()
                .filter(found -> found.getValue().application() == null
                        && !found.getValue().idGiven())
                .mapToInt(found -> IndexTerm.ID.hash(found.getKey().id()))
                .toArray();
        if (terms.length > 0) {
            IndexScan index = reader.scanIndex(point -> point.earliest() <= limit.at()
                    && point.latest() >= from
                    && IntStream.of(terms).anyMatch(point::mayHave));
            Stream.concat(index.unindexed().stream(), index.matches().stream())
                    .forEach(reader.scan(this::isCandidate, (source, event) -> {
                        Position here = positions.get(event.id());
                        Position position = here == null ? null : positionOf(event);
                        if (position != null && position.compareTo(limit) <= 0) {
                            earliestMatches.remove(here);
                        }
                    }));
        }
    }
}
