package dev.secondwind.publish;

import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Text;
import dev.secondwind.publish.Refusal.Kind;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Everything that goes to one queue. It has its own channel and its own pace, so its trouble reaches no other lane.
 *
 * <p>Only the writer thread publishes. Confirms, returns and closes come on the connection's thread. The lock is never
 * held across I/O or a parcel's outcome.
 */
final class Lane {

    private static final Log log = LogFactory.getLog(Lane.class);

    /** How many messages go out before other lanes get the writer. */
    private static final int TURN = 64;

    /** With this many in flight the broker has work, so the writer lets more gather rather than wake for each. */
    private static final int BUSY = 16;

    private static final Duration LINGER = Duration.ofNanos(300_000);
    private static final Duration CONFIRM_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(1);
    private static final long LOG_INTERVAL_NANOS = Duration.ofSeconds(30).toNanos();

    private final String queue;
    private final Publisher publisher;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Try> waiting = new ArrayDeque<>();

    private @Nullable Link link;
    private boolean pumping;
    private boolean paused;
    private int pauses;

    /** Messages that are at fault themselves and wait out their own pause. */
    private int benched;

    /** A larger body may pass the broker's limit, which would close the channel under its neighbours. */
    private int provenBodyBytes = 16 * 1024;

    private @Nullable Refusal trouble;
    private @Nullable Long loggedAt;

    Lane(String queue, Publisher publisher) {
        this.queue = queue;
        this.publisher = publisher;
    }

    void submit(Parcel parcel) {
        update(() -> waiting.add(new Try(parcel)));
    }

    /** Why messages are stuck here, or null if none is. */
    @Nullable
    Refusal trouble() {
        return read(() -> isEmpty() ? null : trouble);
    }

    /** Whether waiting a moment is likely to get more messages stored. */
    boolean isFlowing() {
        return read(() -> trouble == null && !isEmpty());
    }

    /** Gives up a channel whose confirms stopped coming, or that has had no use. */
    void patrol(boolean blocked) {
        Link late = read(() ->
                link != null && link.inFlight() > 0 && link.sinceProgress().compareTo(CONFIRM_TIMEOUT) > 0
                        ? link
                        : null);
        if (late != null && !blocked) {
            lost(
                    late,
                    new Refusal(
                            Kind.UNCONFIRMED,
                            "the broker confirmed nothing for " + CONFIRM_TIMEOUT.toSeconds() + " s"));
        }
        update(() -> {
            if (link != null && !pumping && isEmpty() && link.sinceProgress().compareTo(IDLE_TIMEOUT) > 0) {
                publisher.discard(link.channel);
                link = null;
            }
        });
    }

    void restartClock() {
        update(() -> {
            if (link != null) {
                link.restartClock();
            }
        });
    }

    private void pump() {
        Link corked = read(() -> waiting.size() > 2 ? link : null);
        if (corked == null) {
            takeTurn();
        } else {
            corked.cork.around(this::takeTurn);
        }
    }

    private void takeTurn() {
        for (int sent = 0; sent < TURN; sent++) {
            Link current;
            Raw content = null;
            Destination destination = null;
            lock.lock();
            try {
                current = link;
                Try next;
                while ((next = waiting.peek()) != null && (content = next.parcel.content()) == null) {
                    waiting.remove();
                }
                if (next == null || content == null || paused || (current != null && !board(current, next, content))) {
                    pumping = false;
                    return;
                }
                destination = next.parcel.destination();
            } finally {
                lock.unlock();
            }
            if (current == null) {
                open();
            } else {
                send(current, destination, content);
            }
        }
        publisher.write(Duration.ZERO, this::pump);
    }

    /** Moves the next message into flight, unless it or the one in flight has to travel alone. */
    private boolean board(Link current, Try next, Raw content) {
        next.bodyBytes = content.body().length;
        boolean alone = next.suspect || next.bodyBytes > provenBodyBytes;
        // After a pause, one message finds out whether the trouble is over.
        if (current.inFlight() > 0 && (alone || pauses > 0 || current.carriesLoner())) {
            return false;
        }
        next.messageId = content.properties().getMessageId();
        next.returned = false;
        next.alone = alone;
        current.sent(waiting.remove());
        return true;
    }

    private void send(Link current, Destination destination, Raw content) {
        try {
            current.channel.basicPublish(
                    destination.exchange(),
                    destination.routingKey(),
                    destination.mandatory(),
                    content.properties(),
                    content.body());
        } catch (IOException | RuntimeException e) {
            // The client has counted a message that the broker never saw, so later confirms would be misread.
            lost(current, Refusal.of(e));
        }
    }

    private void open() {
        try {
            Link opened = new Link(publisher.openChannel());
            opened.channel.addReturnListener(message -> update(() -> opened.returned(message)));
            opened.channel.addConfirmListener(
                    (sequence, multiple) -> confirmed(opened, sequence, multiple, true),
                    (sequence, multiple) -> confirmed(opened, sequence, multiple, false));
            update(() -> link = opened);
            opened.channel.addShutdownListener(signal -> lost(opened, Refusal.of(signal)));
        } catch (IOException | RuntimeException e) {
            List<Try> all = read(() -> {
                List<Try> taken = List.copyOf(waiting);
                waiting.clear();
                return taken;
            });
            refuse(all, new Refusal(Kind.UNREACHABLE, "the broker cannot be reached: " + e.getMessage()));
        }
    }

    private void confirmed(Link from, long sequence, boolean multiple, boolean accepted) {
        List<Try> tries = read(() -> from.take(sequence, multiple));
        if (!accepted) {
            refuse(
                    tries,
                    new Refusal(
                            Kind.NACKED,
                            "the broker refused the message; the queue is full and rejects publishes, or is unavailable"));
            return;
        }
        List<Try> returned = new ArrayList<>();
        int largest = -1;
        for (Try done : tries) {
            if (done.returned) {
                returned.add(done);
            } else {
                largest = Math.max(largest, done.bodyBytes);
                done.parcel.stored();
            }
        }
        if (largest >= 0) {
            recovered(largest);
        }
        refuse(returned, new Refusal(Kind.UNROUTABLE, "the queue, or its binding, does not exist"));
    }

    private void recovered(int bodyBytes) {
        update(() -> {
            provenBodyBytes = Math.max(provenBodyBytes, bodyBytes);
            pauses = 0;
            if (trouble != null && benched == 0) {
                if (loggedAt != null) {
                    log.info("Messages reach '" + queue + "' again");
                }
                trouble = null;
                loggedAt = null;
            }
        });
    }

    private void lost(Link from, Refusal refusal) {
        List<Try> tries = read(() -> {
            if (link == from) {
                link = null;
                publisher.discard(from.channel);
            }
            return from.take(Long.MAX_VALUE, true);
        });
        if (tries.size() > 1 && refusal.kind() != Kind.UNCONFIRMED) {
            // One of them closed the channel. Sending them together again would duplicate the others each time.
            tries.forEach(one -> one.suspect = true);
            update(() -> {
                for (int i = tries.size() - 1; i >= 0; i--) {
                    waiting.addFirst(tries.get(i));
                }
            });
        } else {
            refuse(tries, refusal);
        }
    }

    private void refuse(List<Try> tries, Refusal refusal) {
        List<Try> kept =
                tries.stream().filter(one -> one.parcel.refused(refusal)).toList();
        update(() -> {
            if (kept.isEmpty()) {
                return;
            }
            report(refusal);
            if (refusal.kind() == Kind.UNACCEPTABLE) {
                kept.forEach(this::bench);
                return;
            }
            waiting.addAll(kept);
            if (!paused) {
                paused = true;
                boolean missing = refusal.kind() == Kind.UNROUTABLE || refusal.kind() == Kind.NOT_FOUND;
                publisher.afterPause(pauses++, missing ? queue : null, () -> update(() -> paused = false));
            }
        });
    }

    private void bench(Try culprit) {
        benched++;
        culprit.suspect = true;
        publisher.afterPause(
                culprit.refusals++,
                null,
                () -> update(() -> {
                    benched--;
                    waiting.add(culprit);
                }));
    }

    private void report(Refusal refusal) {
        trouble = refusal;
        long now = System.nanoTime();
        // The first repair of a missing queue nearly always works, and is logged where it is done.
        boolean repairing = pauses <= 1 && refusal.kind() == Kind.UNROUTABLE;
        if (!repairing && (loggedAt == null || now - loggedAt > LOG_INTERVAL_NANOS)) {
            loggedAt = now;
            log.warn("Cannot store messages in '%s': %s. The originals stay unacknowledged, and we keep trying"
                    .formatted(queue, Text.line(refusal.detail(), 500)));
        }
    }

    private boolean isEmpty() {
        return waiting.isEmpty() && benched == 0 && (link == null || link.inFlight() == 0);
    }

    /** Changes the state, and wakes the writer if that left it something to do. */
    private void update(Runnable change) {
        lock.lock();
        try {
            change.run();
            if (!pumping && !paused && !waiting.isEmpty()) {
                pumping = true;
                publisher.write(link != null && link.inFlight() >= BUSY ? LINGER : Duration.ZERO, this::pump);
            }
        } finally {
            lock.unlock();
        }
    }

    private <T extends @Nullable Object> T read(Supplier<T> reading) {
        lock.lock();
        try {
            return reading.get();
        } finally {
            lock.unlock();
        }
    }
}
