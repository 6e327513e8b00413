package dev.secondwind.queue;

import dev.secondwind.envelope.ReceivedMessage;
import java.time.Duration;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * The messages of an ordered queue that wait for a retry in place. They are kept with the queue, so that a wait goes on
 * where it stopped if the broker takes the message back and delivers it on another channel.
 */
public final class InPlaceWaits {

    /** @param dueNanos in the terms of {@link System#nanoTime} */
    public record Wait(ReceivedMessage message, Throwable failure, long dueNanos) {}

    private static final Duration ABANDONED_AFTER = Duration.ofMinutes(1);

    private final java.util.Queue<Wait> waits = new ConcurrentLinkedQueue<>();

    public void add(Wait wait) {
        waits.add(wait);
    }

    /** The wait of this delivery, or of an earlier one of the same message. */
    public @Nullable Wait find(ReceivedMessage message) {
        for (Wait wait : waits) {
            if (message.isOrRepeats(wait.message())) {
                return wait;
            }
        }
        return null;
    }

    public @Nullable Wait remove(ReceivedMessage message) {
        Wait wait = find(message);
        waits.remove(wait);
        return wait;
    }

    /** Forgets those that are long overdue, as another instance has had their messages. */
    public void removeAbandoned() {
        waits.removeIf(wait -> System.nanoTime() - wait.dueNanos() > ABANDONED_AFTER.toNanos());
    }
}
