package dev.secondwind.operations.job;

import dev.secondwind.envelope.ParkingOrder;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.HeldMessage;
import java.util.BitSet;
import java.util.Comparator;
import java.util.stream.LongStream;

/**
 * Which of a replay's dead letters may go next: of each key, the one that was parked first. One that a pass over the
 * queue meets too early is left for the next pass. A letter with no {@link ParkingOrder} may always go.
 */
final class ReplayOrder {

    static final Comparator<HeldMessage> EARLIEST_FIRST = Comparator.comparingLong(held -> {
        long place = placeOf(held.message());
        return place == ParkingOrder.NONE ? place : ParkingOrder.time(place);
    });

    private final long[] places;
    private final BitSet unsent = new BitSet();
    private final BitSet seen = new BitSet();
    private final BitSet missedOnce = new BitSet();
    private boolean skipped;

    ReplayOrder(LongStream selected) {
        places = selected.sorted().toArray();
        for (int i = 0; i < places.length; i++) {
            unsent.set(i, i == 0 || places[i] != places[i - 1]);
        }
    }

    static long placeOf(StoredMessage letter) {
        return ParkingOrder.of(letter.raw());
    }

    boolean isEmpty() {
        return places.length == 0;
    }

    void beginPass() {
        seen.clear();
        skipped = false;
    }

    /** Told of each letter that a pass meets. If the answer is no, the letter is left for the next pass. */
    boolean isNext(long place) {
        if (place == ParkingOrder.NONE) {
            return true;
        }
        int index = indexOf(place);
        seen.set(index);
        int first = unsent.nextSetBit(indexOf(ParkingOrder.lane(place)));
        boolean next = first < 0 || first >= index;
        skipped |= !next;
        return next;
    }

    void setSent(long place, boolean sent) {
        if (place != ParkingOrder.NONE) {
            unsent.set(indexOf(place), !sent);
        }
    }

    /**
     * After a pass over the whole queue: whether another is needed. A letter that two passes have not met is gone, and
     * no longer holds up those behind it.
     */
    boolean needsAnotherPass() {
        BitSet missed = (BitSet) unsent.clone();
        missed.andNot(seen);
        missedOnce.and(missed);
        unsent.andNot(missedOnce);
        missedOnce.or(missed);
        return skipped;
    }

    /** Of the first place that is not lower, as duplicates of a letter have the same. */
    private int indexOf(long place) {
        int low = 0;
        for (int high = places.length; low < high; ) {
            int middle = (low + high) >>> 1;
            if (places[middle] < place) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
