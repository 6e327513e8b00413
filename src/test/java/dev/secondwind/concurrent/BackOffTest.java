package dev.secondwind.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BackOffTest {

    @Test
    void waitsDoubleUpToTheLongestAndNeverOverflow() {
        BackOff backOff = BackOff.doubling(Duration.ofSeconds(1), Duration.ofSeconds(5));

        assertThat(IntStream.of(0, 1, 2, 3, 64, Integer.MAX_VALUE).mapToObj(backOff::delay))
                .map(Duration::toSeconds)
                .containsExactly(1L, 2L, 4L, 5L, 5L, 5L);
    }

    @Test
    void pollingEndsWithTheConditionOrAtTheLimit() {
        AtomicInteger looks = new AtomicInteger();

        assertThat(BackOff.POLLING.pollWhile(() -> looks.incrementAndGet() < 3, Duration.ofMinutes(1)))
                .isTrue();
        assertThat(looks).hasValue(3);
        assertThat(BackOff.POLLING.pollWhile(() -> true, Duration.ofMillis(5))).isFalse();
    }
}
