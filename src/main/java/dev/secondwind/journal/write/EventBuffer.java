package dev.secondwind.journal.write;

import dev.secondwind.journal.format.JournalEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** The events that wait to be written. Adding never blocks for long and never fails: what has no room is counted. */
final class EventBuffer {

    static final int CAPACITY = 65_536;

    private final Deque<JournalEvent> events = new ArrayDeque<>();
    private long dropped;

    /** Returns how many wait now. */
    synchronized int add(JournalEvent event) {
        if (events.size() < CAPACITY) {
            events.add(event);
        } else {
            dropped++;
        }
        return events.size();
    }

    synchronized List<JournalEvent> take(int most) {
        List<JournalEvent> taken = new ArrayList<>(Math.min(most, events.size()));
        while (taken.size() < most && !events.isEmpty()) {
            taken.add(events.remove());
        }
        return taken;
    }

    synchronized void drop(int count) {
        dropped += count;
    }

    synchronized int size() {
        return events.size();
    }

    /** Since the start. */
    synchronized long dropped() {
        return dropped;
    }
}
