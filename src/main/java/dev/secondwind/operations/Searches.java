package dev.secondwind.operations;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Searches, and keeps the latest findings for their further pages. A first page is always read afresh. */
final class Searches {

    private static final int MOST_KEPT = 3;
    private static final Duration KEPT_FOR = Duration.ofMinutes(2);

    private record Key(String queue, boolean waiting, Selection selection) {}

    private final Views views;
    private final Map<Key, Findings> kept = new LinkedHashMap<>();

    /** Each search holds a few batches in memory. */
    private final Semaphore running = new Semaphore(3, true);

    Searches(Views views) {
        this.views = views;
    }

    DeadLetterPage page(
            Desk desk, Target target, boolean waiting, Selection selection, int size, @Nullable String page) {
        Assert.isTrue(size >= 1 && size <= 1_000, "size must be from 1 to 1,000");
        Findings.Place place = Findings.Place.parse(page);
        Key key = new Key(target.name(), waiting, selection);
        Findings findings = page == null ? null : snapshot().get(key);
        if (findings == null || !findings.covers(place, size)) {
            findings = search(desk, target, key, place);
            keep(key, findings);
        }
        return findings.page(place, size);
    }

    DeadLetterPage.Detail detail(Desk desk, Target target, String id) {
        for (Map.Entry<Key, Findings> entry : snapshot().entrySet()) {
            Findings.Match match = entry.getKey().queue().equals(target.name())
                    ? entry.getValue().find(id)
                    : null;
            // A ref names one failure of a message, where an id may since have failed again.
            if (match != null && !id.equals(match.message().id())) {
                return views.detail(
                        match.message(), match.copies(), entry.getKey().waiting());
            }
        }
        for (boolean waiting : List.of(false, true)) {
            Key key = new Key(target.name(), waiting, Selection.ofIds(id));
            Findings.Match match =
                    search(desk, target, key, Findings.Place.START).find(id);
            if (match != null) {
                return views.detail(match.message(), match.copies(), waiting);
            }
        }
        throw new NoSuchElementException(
                "'%s' has no dead letter or waiting retry '%s'. It may have been replayed or discarded"
                        .formatted(target.name(), Text.line(id, 255)));
    }

    /** Shows the visitor each of the target's messages that the selection means. */
    void each(
            Desk desk, Target target, boolean waiting, Selection selection, Consumer<Stored> visitor, Runnable other) {
        Sieve sieve = new Sieve(selection, waiting, views);
        running.acquireUninterruptibly();
        try {
            for (String queue : desk.readable(target, waiting)) {
                desk.readers().scan(queue, waiting, message -> {
                    if (!target.shows(message)) {
                        other.run();
                    } else if (sieve.test(message)) {
                        visitor.accept(message);
                    }
                });
            }
        } finally {
            running.release();
        }
    }

    /** The queue has changed. */
    synchronized void forget(String queue) {
        kept.keySet().removeIf(key -> key.queue().equals(queue));
    }

    synchronized void expire() {
        kept.values().removeIf(findings -> findings.age().compareTo(KEPT_FOR) > 0);
    }

    private Findings search(Desk desk, Target target, Key key, Findings.Place after) {
        Findings findings = new Findings(views, key.waiting(), after);
        each(desk, target, key.waiting(), key.selection(), findings::add, findings::addOther);
        return findings;
    }

    private synchronized Map<Key, Findings> snapshot() {
        return new LinkedHashMap<>(kept);
    }

    private synchronized void keep(Key key, Findings findings) {
        kept.remove(key);
        kept.put(key, findings);
        if (kept.size() > MOST_KEPT) {
            kept.remove(kept.keySet().iterator().next());
        }
    }
}
