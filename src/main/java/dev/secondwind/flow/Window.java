package dev.secondwind.flow;

import dev.secondwind.queue.DeliveryCounts;

/**
 * How many messages one consumer should have in hand. It starts at one, as the first message may be one that killed the
 * last consumer, and then follows the listener's time and the size of the bodies.
 *
 * <p>Arrivals are recorded on the channel's thread, and calls on the listener's.
 */
final class Window {

    static final int WIDEST = 2_000;

    /** The size for which the broker is given no limit. */
    static final int UNLIMITED = Integer.MAX_VALUE;

    /** What a window may hold in bodies, and how much of that may come from going above the container's default. */
    static final long MOST_BYTES = 32L << 20;

    private static final long WIDENED_BYTES = 4L << 20;

    /** The same for work. More than this in hand would only keep messages from other consumers. */
    private static final double MOST_NANOS = 10e9;

    private static final double WIDENED_NANOS = 100e6;

    /** The means forget over this many messages, or over a second of work if that comes sooner. */
    private static final int MEMORY = 4_096;

    private static final double MEMORY_NANOS = 1e9;

    /** How the window is chosen. */
    enum Sizing {
        /** It is always the usual size, as the consumer cannot subscribe again without harm. */
        FIXED,
        /** The user chose the size. It is less only around messages that have been delivered before. */
        PINNED,
        MEASURED
    }

    private final Sizing sizing;
    private final int usual;
    private final int most;

    private double calls;
    private double callNanos;
    private volatile double meanNanos;
    private volatile boolean started;

    private int bodies;
    private volatile double meanBytes = 1;
    private volatile long earlierDeliveries;
    private volatile boolean prioritized;

    /** @param usual the container's prefetch, which only a measured window exceeds, up to {@code most} */
    Window(Sizing sizing, int usual, int most) {
        this.sizing = sizing;
        this.usual = usual;
        this.most = sizing == Sizing.MEASURED ? most : usual;
    }

    static Window fixed(int size) {
        return new Window(Sizing.FIXED, size, size);
    }

    Sizing sizing() {
        return sizing;
    }

    /** What the consumer must never exceed, counting what is left from its earlier subscriptions. */
    int most() {
        return most;
    }

    void arrived(int bodyBytes, long deliveredBefore, boolean hasPriority) {
        bodies = Math.min(bodies + 1, MEMORY);
        double mean = meanBytes;
        meanBytes = Math.max(1, mean + (bodyBytes - mean) / bodies);
        earlierDeliveries = deliveredBefore;
        if (hasPriority) {
            prioritized = true;
        }
    }

    /** Bodies have become so much larger that the earlier ones say nothing any more. */
    void overfilled(int bodyBytes) {
        bodies = 1;
        meanBytes = Math.max(1, bodyBytes);
    }

    void called(long nanos) {
        double kept = (1 - 1.0 / MEMORY) * MEMORY_NANOS / (MEMORY_NANOS + nanos);
        calls = calls * kept + 1;
        callNanos = callNanos * kept + Math.max(1, nanos);
        meanNanos = callNanos / calls;
        started = true;
    }

    /** A message was dealt with, and the listener had no part in it. */
    void skipped() {
        started = true;
    }

    int size() {
        if (sizing == Sizing.FIXED) {
            return usual;
        }
        long counted = earlierDeliveries;
        if (!started || counted >= DeliveryCounts.ONE_AT_A_TIME) {
            return 1;
        }
        double mean = meanNanos;
        double quick = mean == 0 ? 0 : WIDENED_NANOS / mean;
        double size = usual;
        if (sizing == Sizing.MEASURED) {
            double widened = prioritized ? 0 : Math.min(Math.min(most, quick), WIDENED_BYTES / meanBytes);
            size = Math.min(Math.max(Math.min(usual, MOST_NANOS / mean), widened), MOST_BYTES / meanBytes);
        }
        // What has been given back once should be handled this time, and so keep its place in the queue.
        return (int) Math.max(1, counted > 0 ? Math.min(size, quick) : size);
    }

    /** Whether a subscription of this size holds so much work that it is better given back than finished. */
    boolean isFarTooWide(int size) {
        return sizing == Sizing.MEASURED && size > 2 && size * meanNanos > 2 * MOST_NANOS;
    }

    /** Whether the difference is worth a new subscription. */
    boolean differs(int current, int wanted) {
        return 2L * current > 3L * wanted || 2L * wanted > 3L * current || (wanted > current && wanted == most);
    }
}
