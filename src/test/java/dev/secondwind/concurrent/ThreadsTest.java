package dev.secondwind.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ThreadsTest {

    private final ScheduledExecutorService executor = Threads.single("test");

    @AfterEach
    void stop() {
        executor.shutdownNow();
    }

    @Test
    void theEarliestRequestForARunCountsAndAWaitHoldsNoThread() {
        List<Thread> runs = new CopyOnWriteArrayList<>();
        ScheduledRun run = new ScheduledRun(executor, () -> runs.add(Thread.currentThread()));

        run.within(Duration.ofHours(1));
        run.within(Duration.ZERO);
        run.within(Duration.ofHours(2));
        await().until(() -> runs.size() == 1);
        run.within(Duration.ofHours(1));

        await().until(() -> !runs.get(0).isAlive());
        run.within(Duration.ZERO);
        await().until(() -> runs.size() == 2);
    }

    @Test
    void aRepeatedTaskThatBlocksHoldsUpNoOther() {
        ScheduledExecutorService other = Threads.single("other");
        CompletableFuture<Void> blocking = new CompletableFuture<>();
        AtomicInteger runs = new AtomicInteger();
        try {
            Threads.every(other, Duration.ofMillis(1), () -> {
                blocking.complete(null);
                Threads.sleep(Duration.ofHours(1));
            });
            assertThat(Threads.await(blocking, Duration.ofMinutes(1))).isTrue();

            Threads.repeatWhile(executor, Duration.ofMillis(1), () -> runs.incrementAndGet() < 3);

            await().during(Duration.ofMillis(100)).until(() -> runs.get() == 3);
        } finally {
            other.shutdownNow();
        }
    }

    @Test
    void aConditionalTaskTakesNoThreadUntilItsConditionHolds() {
        ScheduledExecutorService own = Threads.single("conditional");
        AtomicInteger tests = new AtomicInteger();
        AtomicInteger wanted = new AtomicInteger();
        AtomicInteger runs = new AtomicInteger();
        try {
            Threads.everyIf(
                    own,
                    Duration.ofMillis(1),
                    () -> tests.incrementAndGet() > 0 && runs.get() < wanted.get(),
                    runs::incrementAndGet);

            await().until(() -> tests.get() > 5);
            assertThat(Thread.getAllStackTraces().keySet())
                    .noneMatch(thread -> thread.getName().startsWith("conditional"));
            wanted.set(3);
            await().during(Duration.ofMillis(100)).until(() -> runs.get() == 3);
        } finally {
            own.shutdownNow();
        }
    }
}
