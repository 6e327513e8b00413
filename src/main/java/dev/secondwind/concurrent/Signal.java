package dev.secondwind.concurrent;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/** Lets threads wait for a state that other threads change. Whoever changes it calls {@link #changed} afterwards. */
public final class Signal {

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition change = lock.newCondition();
    private final AtomicLong changes = new AtomicLong();
    private volatile int waiters;

    /** Costs next to nothing while nobody waits. */
    public void changed() {
        changes.incrementAndGet();
        if (waiters > 0) {
            lock.lock();
            try {
                change.signalAll();
            } finally {
                lock.unlock();
            }
        }
    }

    /**
     * The condition is tested with no lock held.
     *
     * @return false if it still holds at the limit, or if the thread is interrupted, which it then stays
     */
    public boolean awaitWhile(BooleanSupplier condition, Duration limit) {
        return awaitWhile(condition, limit, limit);
    }

    /** @param recheck how often to look anyway, where a part of the condition announces no change */
    public boolean awaitWhile(BooleanSupplier condition, Duration limit, Duration recheck) {
        long start = System.nanoTime();
        for (long seen = changes.get(); condition.getAsBoolean(); seen = changes.get()) {
            long left = limit.toNanos() - (System.nanoTime() - start);
            if (left <= 0 || !awaitChange(seen, Math.min(left, recheck.toNanos()))) {
                return false;
            }
        }
        return true;
    }

    @SuppressWarnings({"NonAtomicVolatileUpdate", "WaitNotInLoop"}) // It changes under the lock, and the caller loops.
    private boolean awaitChange(long seen, long nanos) {
        lock.lock();
        waiters++;
        try {
            if (changes.get() == seen) {
                change.awaitNanos(nanos);
            }
            return !Thread.currentThread().isInterrupted();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            waiters--;
            lock.unlock();
        }
    }
}
