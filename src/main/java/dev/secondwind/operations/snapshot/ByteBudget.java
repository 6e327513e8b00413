package dev.secondwind.operations.snapshot;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** The bytes of heap, or of disk, that the snapshots of this instance may take together. */
final class ByteBudget {

    private final long limit;
    private final BooleanSupplier dropOldest;
    private final AtomicLong used = new AtomicLong();

    /** @param dropOldest frees some bytes, or says that there is nothing left to drop */
    ByteBudget(long limit, BooleanSupplier dropOldest) {
        this.limit = limit;
        this.dropOldest = dropOldest;
    }

    long limit() {
        return limit;
    }

    /** False if there is no room, even without the other snapshots. */
    boolean take(long bytes) {
        used.addAndGet(bytes);
        while (used.get() > limit) {
            if (bytes > limit || !dropOldest.getAsBoolean()) {
                release(bytes);
                return false;
            }
        }
        return true;
    }

    void release(long bytes) {
        used.addAndGet(-bytes);
    }
}
