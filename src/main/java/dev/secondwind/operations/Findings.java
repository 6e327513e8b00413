package dev.secondwind.operations;

import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.envelope.Stored;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * The outcome of one search: a tally of all matches, and the first few thousand of them after a given place. Pages are
 * cut from those; one beyond them takes a new search from its place, which any instance can do.
 */
final class Findings {

    private static final int MOST_MESSAGES = 5_000;
    private static final long MOST_BYTES = 16 << 20;

    /** A message's place in the order of pages. The order in the queue would not do, as removals shift it. */
    record Place(long millis, long ref) implements Comparable<Place> {

        static final Place START = new Place(Long.MIN_VALUE, Long.MIN_VALUE);

        static Place parse(@Nullable String page) {
            if (page == null) {
                return START;
            }
            Assert.isTrue(page.matches("[0-9a-f]{32}"), "page must be the value of next from the previous page");
            return new Place(Long.parseUnsignedLong(page, 0, 16, 16), Long.parseUnsignedLong(page, 16, 32, 16));
        }

        String token() {
            return Views.hex(millis) + Views.hex(ref);
        }

        @Override
        public int compareTo(Place other) {
            return millis != other.millis ? Long.compare(millis, other.millis) : Long.compare(ref, other.ref);
        }
    }

    record Match(Stored message, int copies, int bytes) {}

    private final Views views;
    private final boolean waiting;
    private final Place after;
    private final Tally tally;
    private final NavigableMap<Place, Match> window = new TreeMap<>();
    private final long madeAt = System.nanoTime();

    /** The first place that did not fit. */
    private @Nullable Place beyond;

    private long bytes;
    private long others;

    Findings(Views views, boolean waiting, Place after) {
        this.views = views;
        this.waiting = waiting;
        this.after = after;
        this.tally = new Tally(views);
    }

    void addOther() {
        others++;
    }

    void add(Stored message) {
        Instant at = Views.time(message, waiting);
        tally.add(message, at);
        long millis = at == null ? 0 : at.toEpochMilli();
        if (millis < after.millis() || (beyond != null && millis > beyond.millis())) {
            return;
        }
        Place place = new Place(millis, views.ref(message));
        if (place.compareTo(after) <= 0 || (beyond != null && place.compareTo(beyond) >= 0)) {
            return;
        }
        Match twin = window.get(place);
        Match match = twin == null
                ? new Match(message, 1, message.bytes())
                : new Match(twin.message(), twin.copies() + 1, twin.bytes());
        window.put(place, match);
        bytes += twin == null ? match.bytes() : 0;
        while (window.size() > MOST_MESSAGES || (bytes > MOST_BYTES && window.size() > 1)) {
            Map.Entry<Place, Match> last = window.pollLastEntry();
            bytes -= last.getValue().bytes();
            beyond = last.getKey();
        }
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - madeAt);
    }

    /** Whether the whole page after this place is in here. */
    synchronized boolean covers(Place place, int size) {
        return place.compareTo(after) >= 0
                && (beyond == null || window.tailMap(place, false).size() >= size);
    }

    synchronized @Nullable Match find(String id) {
        return window.entrySet().stream()
                .filter(entry -> id.equals(entry.getValue().message().id())
                        || id.equals(Views.hex(entry.getKey().ref())))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(null);
    }

    synchronized DeadLetterPage page(Place place, int size) {
        List<Row> rows = new ArrayList<>();
        Place last = place;
        for (Map.Entry<Place, Match> entry : window.tailMap(place, false).entrySet()) {
            if (rows.size() == size) {
                break;
            }
            rows.add(views.row(
                    entry.getValue().message(),
                    entry.getKey().ref(),
                    entry.getValue().copies(),
                    waiting));
            last = entry.getKey();
        }
        boolean more = beyond != null || window.higherKey(last) != null;
        return new DeadLetterPage(
                tally.total(), others, tally.groups(), tally.timeline(), rows, more ? last.token() : null);
    }
}
