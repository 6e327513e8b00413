package dev.secondwind.operations.browse;

/**
 * A queue, and how to browse it without harm to its messages.
 *
 * @param expiring whether messages leave the queue by themselves, so that waiting for a missing one is futile
 * @param looksBeforeCopy after how many looks a message is replaced by a {@linkplain FreshCopies fresh copy}
 * @param quorum whether it is known to be a quorum queue
 */
public record BrowsableQueue(String queue, boolean expiring, long looksBeforeCopy, boolean quorum) {

    public static final long NEVER_COPIED = Long.MAX_VALUE;

    BrowsableQueue copiedAtOnce() {
        return new BrowsableQueue(queue, expiring, 0, quorum);
    }
}
