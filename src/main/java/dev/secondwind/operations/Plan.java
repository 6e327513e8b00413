package dev.secondwind.operations;

import dev.secondwind.envelope.Stored;
import java.util.Arrays;

/** The fingerprints of the messages that a job has yet to act on, in 12 bytes each. Identical messages count singly. */
final class Plan {

    private final long[] fingerprints;
    private final int[] counts;
    private final int distinct;
    private long left;

    /** Takes over the array. */
    Plan(long[] all) {
        Arrays.sort(all);
        this.fingerprints = all;
        this.counts = new int[all.length];
        int size = 0;
        for (long fingerprint : all) {
            if (size == 0 || all[size - 1] != fingerprint) {
                all[size++] = fingerprint;
            }
            counts[size - 1]++;
        }
        this.distinct = size;
        this.left = all.length;
    }

    /** Strikes the message off, if it is in the plan. */
    boolean take(Stored message) {
        int index = indexOf(message);
        if (index < 0 || counts[index] == 0) {
            return false;
        }
        counts[index]--;
        left--;
        return true;
    }

    void putBack(Stored message) {
        counts[indexOf(message)]++;
        left++;
    }

    long left() {
        return left;
    }

    private int indexOf(Stored message) {
        return Arrays.binarySearch(fingerprints, 0, distinct, message.fingerprint());
    }
}
