package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.secondwind.MessageJournal.Page;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.journal.Event.Origin;
import dev.secondwind.journal.Survey.Stretch;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** One page of a search. It keeps no more than that page, and stops reading once nothing earlier can come. */
final class Listing {

    /** A message's place in the order, which is also the token of the page after it. */
    record Place(long at, String id) implements Comparable<Place> {

        static Place parse(String token) {
            try {
                String[] parts = new String(Base64.getUrlDecoder().decode(token), UTF_8).split(" ", 2);
                Assert.isTrue(parts.length == 2, "it has no id");
                return new Place(Long.parseLong(parts[0]), parts[1]);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("page must be the 'next' of an earlier answer", e);
            }
        }

        String token() {
            return Base64.getUrlEncoder().withoutPadding().encodeToString((at + " " + id).getBytes(UTF_8));
        }

        @Override
        public int compareTo(Place other) {
            return at != other.at ? Long.compare(at, other.at) : id.compareTo(other.id);
        }
    }

    private final Search search;
    private final long from;
    private final long to;
    private final @Nullable Place after;

    /** One more than a page, which tells whether another follows. */
    private final NavigableMap<Place, Origin> best = new TreeMap<>();

    private final Map<String, Place> places = new HashMap<>();

    Listing(Search search) {
        this.search = search;
        this.from = search.from() == null ? Long.MIN_VALUE : search.from().toEpochMilli();
        this.to = search.to() == null ? Long.MAX_VALUE : search.to().toEpochMilli();
        this.after = search.page() == null ? null : Place.parse(search.page());
    }

    Page read(Inquiry inquiry) {
        int term = search.businessKey() != null
                ? Term.BUSINESS_KEY.hash(search.businessKey())
                : Term.TOPIC.hash(requireNonNull(search.topic()));
        long start = after == null ? from : Math.max(from, after.at());
        Survey survey =
                inquiry.survey(point -> point.latest() >= start && point.earliest() < to && point.mayHave(term));
        Consumer<Stretch> scan = inquiry.scan((source, event) -> offer(event));
        survey.unindexed().forEach(scan);
        for (Stretch stretch : survey.matches()) {
            if (isFull() && stretch.earliest() > best.lastKey().at()) {
                break;
            }
            scan.accept(stretch);
        }
        String next = null;
        if (isFull()) {
            best.pollLastEntry();
            next = best.lastKey().token();
        }
        if (after != null) {
            dropThoseListedUpTo(after, inquiry);
        }
        return new Page(
                best.entrySet().stream()
                        .map(found -> found.getValue().summary(found.getKey().id()))
                        .toList(),
                next,
                inquiry.warnings(survey, from));
    }

    private boolean isFull() {
        return best.size() > search.size();
    }

    /** Null unless the event is one that the search asks for. */
    private @Nullable Place placeOf(Event event) {
        Origin origin = event.origin();
        return origin != null
                        && origin.at() >= from
                        && origin.at() < to
                        && (search.topic() == null || search.topic().equals(origin.topic()))
                        && (search.businessKey() == null || search.businessKey().equals(origin.businessKey()))
                ? new Place(origin.at(), event.id())
                : null;
    }

    private void offer(Event event) {
        Place place = placeOf(event);
        if (place == null || (after != null && place.compareTo(after) <= 0)) {
            return;
        }
        Place known = places.get(event.id());
        if (known != null && known.compareTo(place) < 0) {
            return;
        }
        Origin origin = requireNonNull(event.origin());
        Origin earlier = known == null ? null : best.remove(known);
        best.put(place, earlier == null ? origin : origin.completedBy(earlier));
        places.put(event.id(), place);
        if (best.size() > search.size() + 1) {
            places.remove(best.pollLastEntry().getKey().id());
        }
    }

    /** With no birth stamp, each group gives a message the time of its own delivery, so it has several places. */
    private void dropThoseListedUpTo(Place limit, Inquiry inquiry) {
        int[] terms = best.entrySet().stream()
                .filter(found -> found.getValue().application() == null
                        && !found.getValue().idGiven())
                .mapToInt(found -> Term.ID.hash(found.getKey().id()))
                .toArray();
        if (terms.length > 0) {
            Survey survey = inquiry.survey(point -> point.earliest() <= limit.at()
                    && point.latest() >= from
                    && IntStream.of(terms).anyMatch(point::mayHave));
            Stream.concat(survey.unindexed().stream(), survey.matches().stream())
                    .forEach(inquiry.scan((source, event) -> {
                        Place here = places.get(event.id());
                        Place place = here == null ? null : placeOf(event);
                        if (place != null && place.compareTo(limit) <= 0) {
                            best.remove(here);
                        }
                    }));
        }
    }
}
