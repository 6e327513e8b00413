package dev.secondwind.operations.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Deque;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class SendWindowTest {

    private static final int MESSAGES = 2_000;

    private record Outcome(long millis, long longestWait, int longestQueue) {}

    @Property(tries = 100)
    void noMessageWaitsLongAndTheQueueStaysShort(
            @ForAll @IntRange(min = 1, max = 250) int prefetch,
            @ForAll @IntRange(min = 1, max = 500) int workMillis,
            @ForAll @IntRange(min = 1, max = 20) int roundTripMillis) {
        Outcome outcome = replay(prefetch, workMillis, roundTripMillis);

        assertThat(outcome.longestWait()).isLessThan(2_000);
        assertThat(outcome.longestQueue()).isLessThanOrEqualTo(SendWindow.MAX);
    }

    @Property(tries = 100)
    void aConsumerThatIsSlowerThanARoundTripIsKeptBusy(
            @ForAll @IntRange(min = 1, max = 250) int prefetch, @ForAll @IntRange(min = 5, max = 200) int workMillis) {
        assertThat(replay(prefetch, workMillis, 5).millis()).isLessThan((long) (1.05 * MESSAGES * workMillis));
    }

    /** One consumer, a millisecond at a time. */
    private static Outcome replay(int prefetch, int workMillis, int roundTripMillis) {
        SendWindow window = new SendWindow();
        Deque<Long> ready = new ArrayDeque<>();
        int sent = 0;
        int inHand = 0;
        int worked = 0;
        long longestWait = 0;
        int longestQueue = 0;
        long now = 0;
        for (; sent < MESSAGES || inHand > 0; now++) {
            if (now % roundTripMillis == 0) {
                long room = Math.min(MESSAGES - sent, window.size(ready.size(), now * 1_000_000) - ready.size());
                for (int i = 0; i < room; i++, sent++) {
                    ready.add(now);
                    window.sent(1);
                }
                longestQueue = Math.max(longestQueue, ready.size());
            }
            if (inHand > 0 && ++worked == workMillis) {
                worked = 0;
                inHand--;
            }
            for (; inHand < prefetch && !ready.isEmpty(); inHand++) {
                longestWait = Math.max(longestWait, now - ready.remove());
            }
        }
        return new Outcome(now, longestWait, longestQueue);
    }
}
