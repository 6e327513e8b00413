package dev.secondwind.publish;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** Named daemon threads whose tasks log what they throw, and are dropped once the executor has stopped. */
public final class Threads {

    private static final Log log = LogFactory.getLog(Threads.class);

    private Threads() {}

    /** The thread starts with the first task. */
    public static ScheduledExecutorService single(String name) {
        ScheduledThreadPoolExecutor executor =
                new ScheduledThreadPoolExecutor(1, factory(name), new ThreadPoolExecutor.DiscardPolicy());
        executor.setRemoveOnCancelPolicy(true);
        executor.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        return executor;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public static void after(ScheduledExecutorService executor, Duration delay, Runnable task) {
        executor.schedule(logging(task), delay.toNanos(), NANOSECONDS);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public static void every(ScheduledExecutorService executor, Duration interval, Runnable task) {
        executor.scheduleWithFixedDelay(logging(task), interval.toNanos(), interval.toNanos(), NANOSECONDS);
    }

    /** For a rare call that can hang on a dead link and that nobody waits for. */
    public static void detached(String name, Runnable task) {
        factory(name).newThread(logging(task)).start();
    }

    /** Waits while the condition holds, up to the limit or an interrupt, and says whether it ended. */
    public static boolean waitWhile(BooleanSupplier condition, Duration limit) {
        long start = System.nanoTime();
        while (condition.getAsBoolean()) {
            long waited = System.nanoTime() - start;
            if (waited >= limit.toNanos() || Thread.currentThread().isInterrupted()) {
                return false;
            }
            LockSupport.parkNanos(Math.min(limit.toNanos() - waited, Math.min(50_000_000, 500_000 + waited / 10)));
        }
        return true;
    }

    private static CustomizableThreadFactory factory(String name) {
        CustomizableThreadFactory factory = new CustomizableThreadFactory(name + "-");
        factory.setDaemon(true);
        return factory;
    }

    private static Runnable logging(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                log.error("A background task failed", e);
            }
        };
    }
}
