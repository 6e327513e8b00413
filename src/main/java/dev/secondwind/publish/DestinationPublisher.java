package dev.secondwind.publish;

import dev.secondwind.concurrent.Signal;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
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
 * Everything that goes to one queue. It has its own channel and its own pace, so its trouble reaches no other destination.
 *
 * <p>Only the writer thread publishes. Confirms, returns and closes come on the connection's thread. The lock is never
 * held across I/O or a request's outcome.
 */
final class DestinationPublisher {

    private static final Log log = LogFactory.getLog(DestinationPublisher.class);

    /** How many messages go out before other destinations get the writer. */
    private static final int MOST_PER_TURN = 64;

    /** With this many in flight the broker has work, so the writer lets more gather rather than wake for each. */
    private static final int BUSY = 16;

    private static final Duration LINGER = Duration.ofNanos(300_000);
    private static final Duration CONFIRM_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(1);
    private static final long LOG_INTERVAL_NANOS = Duration.ofSeconds(30).toNanos();

    /** What all destinations share. None of these blocks. */
    interface Owner {

        /** Runs the task on the writer thread. */
        void write(Duration delay, Runnable task);

        /** Waits longer for each earlier pause, then repairs the named queue if there is one, then resumes. */
        void afterPause(int earlierPauses, @Nullable String missingQueue, Runnable resume);

        void troubleBegan();

        void remove(String queue, DestinationPublisher retired);

        void publish(PublishRequest request);
    }

    private final String queue;
    private final PublisherConnection connection;
    private final Owner owner;
    private final Signal changes;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<PendingPublish> waiting = new ArrayDeque<>();

    private @Nullable ConfirmChannel confirms;
    private boolean writing;
    private boolean paused;
    private boolean retired;
    private int pauses;

    /** Messages that are at fault themselves and wait out their own pause. */
    private int delayed;

    /** A larger body may pass the broker's limit, which would close the channel under its neighbours. */
    private int largestStoredBytes = 16 * 1024;

    private @Nullable Refusal trouble;
    private @Nullable Long loggedAt;

    DestinationPublisher(String queue, PublisherConnection connection, Owner owner, Signal changes) {
        this.queue = queue;
        this.connection = connection;
        this.owner = owner;
        this.changes = changes;
    }

    void submit(PublishRequest request) {
        update(() -> waiting.add(new PendingPublish(request)));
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
    void checkChannel(boolean blocked) {
        ConfirmChannel late = read(() -> confirms != null
                        && confirms.inFlight() > 0
                        && confirms.sinceProgress().compareTo(CONFIRM_TIMEOUT) > 0
                ? confirms
                : null);
        if (late != null && !blocked) {
            lost(
                    late,
                    new Refusal(
                            Kind.UNCONFIRMED,
                            "the broker confirmed nothing for " + CONFIRM_TIMEOUT.toSeconds() + " s"));
        }
        retireIfIdle(IDLE_TIMEOUT);
    }

    void retireIfIdle(Duration atLeast) {
        update(() -> {
            if (writing
                    || paused
                    || !isEmpty()
                    || (confirms != null && confirms.sinceProgress().compareTo(atLeast) < 0)) {
                return;
            }
            retired = true;
            owner.remove(queue, this);
            if (confirms != null) {
                connection.discard(confirms.channel);
                confirms = null;
            }
        });
    }

    void restartClock() {
        update(() -> {
            if (confirms != null) {
                confirms.restartClock();
            }
        });
    }

    private void write() {
        ConfirmChannel batched = read(() -> waiting.size() > 2 ? confirms : null);
        if (batched == null) {
            writeSome();
        } else {
            batched.batcher.around(this::writeSome);
        }
    }

    private void writeSome() {
        for (int sent = 0; sent < MOST_PER_TURN; sent++) {
            ConfirmChannel current;
            RawMessage content = null;
            Destination destination = null;
            lock.lock();
            try {
                current = confirms;
                PendingPublish next;
                while ((next = waiting.peek()) != null && (content = next.request.content()) == null) {
                    waiting.remove();
                }
                if (next == null
                        || content == null
                        || paused
                        || (current != null && !takeIntoFlight(current, next, content))) {
                    writing = false;
                    changes.changed();
                    return;
                }
                destination = next.request.destination();
            } finally {
                lock.unlock();
            }
            if (current == null) {
                open();
            } else {
                send(current, destination, content);
            }
        }
        owner.write(Duration.ZERO, this::write);
    }

    /** Moves the next message into flight, unless it or the one in flight has to be sent alone. */
    private boolean takeIntoFlight(ConfirmChannel current, PendingPublish next, RawMessage content) {
        next.bodyBytes = content.body().length;
        boolean alone = next.suspect || next.bodyBytes > largestStoredBytes;
        // After a pause, one message finds out whether the trouble is over.
        if (current.inFlight() > 0 && (alone || pauses > 0 || current.hasOneSentAlone())) {
            return false;
        }
        next.messageId = content.properties().getMessageId();
        next.returned = false;
        next.alone = alone;
        current.sent(waiting.remove());
        return true;
    }

    private void send(ConfirmChannel current, Destination destination, RawMessage content) {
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
            ConfirmChannel opened = new ConfirmChannel(connection.openChannel());
            opened.channel.addReturnListener(message -> update(() -> opened.returned(message)));
            opened.channel.addConfirmListener(
                    (sequence, multiple) -> confirmed(opened, sequence, multiple, true),
                    (sequence, multiple) -> confirmed(opened, sequence, multiple, false));
            update(() -> confirms = opened);
            opened.channel.addShutdownListener(signal -> lost(opened, Refusal.of(signal)));
        } catch (IOException | RuntimeException e) {
            List<PendingPublish> all = read(() -> {
                List<PendingPublish> taken = List.copyOf(waiting);
                waiting.clear();
                return taken;
            });
            refuse(all, new Refusal(Kind.UNREACHABLE, "the broker cannot be reached: " + e.getMessage()));
        }
    }

    private void confirmed(ConfirmChannel from, long sequence, boolean multiple, boolean accepted) {
        List<PendingPublish> tries = read(() -> from.take(sequence, multiple));
        if (!accepted) {
            refuse(
                    tries,
                    new Refusal(
                            Kind.NACKED,
                            "the broker refused the message; the queue is full and rejects publishes, or is unavailable"));
            return;
        }
        List<PendingPublish> returned = new ArrayList<>();
        int largest = -1;
        for (PendingPublish done : tries) {
            if (done.returned) {
                returned.add(done);
            } else {
                largest = Math.max(largest, done.bodyBytes);
                done.request.stored();
            }
        }
        if (largest >= 0) {
            recovered(largest);
        }
        refuse(returned, new Refusal(Kind.UNROUTABLE, "the queue, or its binding, does not exist"));
    }

    private void recovered(int bodyBytes) {
        update(() -> {
            largestStoredBytes = Math.max(largestStoredBytes, bodyBytes);
            pauses = 0;
            if (trouble != null && delayed == 0) {
                if (loggedAt != null) {
                    log.info("Messages reach '" + queue + "' again");
                }
                trouble = null;
                loggedAt = null;
            }
        });
    }

    private void lost(ConfirmChannel from, Refusal refusal) {
        List<PendingPublish> tries = read(() -> {
            if (confirms == from) {
                confirms = null;
                connection.discard(from.channel);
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

    private void refuse(List<PendingPublish> tries, Refusal refusal) {
        List<PendingPublish> kept =
                tries.stream().filter(one -> one.request.refused(refusal)).toList();
        update(() -> {
            if (kept.isEmpty()) {
                return;
            }
            report(refusal);
            if (refusal.kind() == Kind.UNACCEPTABLE) {
                kept.forEach(this::delayAlone);
                return;
            }
            waiting.addAll(kept);
            if (refusal.kind() == Kind.NACKED && pauses > 2 && confirms != null && confirms.inFlight() == 0) {
                // A quorum queue whose length limit is lifted goes on refusing the channels that it refused before.
                connection.discard(confirms.channel);
                confirms = null;
            }
            if (!paused) {
                paused = true;
                boolean missing = refusal.kind() == Kind.UNROUTABLE || refusal.kind() == Kind.NOT_FOUND;
                owner.afterPause(pauses++, missing ? queue : null, () -> update(() -> paused = false));
            }
        });
    }

    private void delayAlone(PendingPublish refused) {
        delayed++;
        refused.suspect = true;
        owner.afterPause(
                refused.refusals++,
                null,
                () -> update(() -> {
                    delayed--;
                    waiting.add(refused);
                }));
    }

    private void report(Refusal refusal) {
        if (trouble == null) {
            owner.troubleBegan();
        }
        trouble = refusal;
        long now = System.nanoTime();
        // The first repair of a missing queue nearly always works, and is logged where it is done.
        boolean repairing = pauses <= 1 && refusal.kind() == Kind.UNROUTABLE;
        if (!repairing && (loggedAt == null || now - loggedAt > LOG_INTERVAL_NANOS)) {
            loggedAt = now;
            log.warn("Cannot store messages in '%s': %s. The originals stay unacknowledged, and we keep trying"
                    .formatted(queue, SafeText.line(refusal.detail(), 500)));
        }
    }

    private boolean isEmpty() {
        return waiting.isEmpty() && delayed == 0 && (confirms == null || confirms.inFlight() == 0);
    }

    /** Changes the state, and wakes the writer if that left it something to do. */
    private void update(Runnable change) {
        lock.lock();
        try {
            change.run();
            // What was on its way here as this retired goes to the one that follows it.
            while (retired && !waiting.isEmpty()) {
                owner.publish(waiting.remove().request);
            }
            if (!writing && !paused && !waiting.isEmpty()) {
                writing = true;
                owner.write(confirms != null && confirms.inFlight() >= BUSY ? LINGER : Duration.ZERO, this::write);
            }
        } finally {
            lock.unlock();
        }
        changes.changed();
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
