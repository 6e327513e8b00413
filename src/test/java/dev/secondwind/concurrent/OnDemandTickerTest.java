package dev.secondwind.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class OnDemandTickerTest {

    /** Tests run at once, and each must see only its own thread. */
    private final String name = "ticker-" + UUID.randomUUID();

    private final AtomicInteger rounds = new AtomicInteger();

    @Test
    void itHasAThreadOnlyWhileThereIsWork() {
        OnDemandTicker ticker = ticker(() -> rounds.incrementAndGet() % 3 != 0);
        assertThat(hasThread()).isFalse();

        ticker.wake();
        awaitIdleAfter(3);

        ticker.wake();
        awaitIdleAfter(6);
    }

    @Test
    void workThatIsAddedDuringTheLastRoundGetsAnother() {
        CompletableFuture<Boolean> answer = new CompletableFuture<>();
        OnDemandTicker ticker = ticker(() -> rounds.incrementAndGet() == 1 && answer.join());
        ticker.wake();
        await().until(() -> rounds.get() == 1);

        ticker.wake();
        answer.complete(false);

        awaitIdleAfter(2);
    }

    @Test
    void aStopEndsItThoughWorkIsLeft() {
        OnDemandTicker ticker = ticker(() -> rounds.incrementAndGet() > 0);
        ticker.wake();
        await().until(() -> rounds.get() > 1);

        ticker.stop();

        await().until(() -> !hasThread());
    }

    private void awaitIdleAfter(int expected) {
        await().until(() -> rounds.get() >= expected && !hasThread());
        assertThat(rounds).hasValue(expected);
    }

    private OnDemandTicker ticker(BooleanSupplier round) {
        return new OnDemandTicker(name, Duration.ofMillis(5), round);
    }

    private boolean hasThread() {
        return Thread.getAllStackTraces().keySet().stream()
                .anyMatch(thread -> thread.getName().startsWith(name));
    }
}
