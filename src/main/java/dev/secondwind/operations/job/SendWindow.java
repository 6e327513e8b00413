package dev.secondwind.operations.job;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * How many messages may be ready in a queue that is being consumed, if none is to meet a TTL or a length limit that we
 * cannot see: half a second of the consumers' work, and never more than a short queue holds.
 *
 * <p>While consumers fill their prefetch they look fast, however slow they are. So the window also grows by only one
 * for each hundred that are sent, and what is left over when the prefetch is full is a hundredth of it.
 *
 * <p>A full queue that drops its oldest messages looks consumed too, but it never runs empty. So a queue that is not
 * empty is filled only as far as it has been seen to hold.
 */
final class SendWindow {

    /** The lowest length limit that a replay is safe under without seeing it. */
    static final int MAX = 100;

    private static final long SECOND = 1_000_000_000L;

    private record Taken(long at, long messages) {}

    private final Deque<Taken> lastSecond = new ArrayDeque<>();
    private long takenInLastSecond;
    private long sent;
    private long expected;
    private long mostReady;

    void sent(int messages) {
        sent += messages;
        expected += messages;
    }

    boolean hasTaken() {
        return takenInLastSecond > 0;
    }

    /** The window, given how many are ready at this time of {@link System#nanoTime}. */
    long size(long ready, long now) {
        if (ready < expected) {
            lastSecond.add(new Taken(now, expected - ready));
            takenInLastSecond += expected - ready;
        }
        expected = ready;
        while (!lastSecond.isEmpty() && now - lastSecond.element().at() > SECOND) {
            takenInLastSecond -= lastSecond.remove().messages();
        }
        mostReady = Math.max(mostReady, ready);
        long size = Math.min(MAX, 1 + Math.min(sent / 100, takenInLastSecond / 2));
        return ready == 0 ? size : Math.min(size, mostReady);
    }
}
