package dev.secondwind.operations.snapshot;

import java.util.Arrays;

/** The hashes of messages that are still to be found, in 12 bytes each. Each of several identical ones counts. */
public final class HashCounts {

    private final long[] hashes;
    private final int[] counts;
    private final int distinct;
    private long left;

    /** Takes over the array. */
    public HashCounts(long[] all) {
        Arrays.sort(all);
        this.hashes = all;
        this.counts = new int[all.length];
        int size = 0;
        for (long hash : all) {
            if (size == 0 || all[size - 1] != hash) {
                all[size++] = hash;
            }
            counts[size - 1]++;
        }
        this.distinct = size;
        this.left = all.length;
    }

    public boolean has(long hash) {
        int index = indexOf(hash);
        return index >= 0 && counts[index] > 0;
    }

    /** Counts the hash down, and returns whether any of it was left. */
    public boolean take(long hash) {
        if (!has(hash)) {
            return false;
        }
        counts[indexOf(hash)]--;
        left--;
        return true;
    }

    void takeAll(long[] some) {
        Arrays.stream(some).forEach(this::take);
    }

    public void putBack(long hash) {
        counts[indexOf(hash)]++;
        left++;
    }

    public long left() {
        return left;
    }

    private int indexOf(long hash) {
        return Arrays.binarySearch(hashes, 0, distinct, hash);
    }
}
