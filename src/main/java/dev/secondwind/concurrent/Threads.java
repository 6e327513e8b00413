package dev.secondwind.concurrent;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Named daemon threads that start with a task and end when idle. Their tasks log what they throw, and are dropped once
 * the executor has stopped.
 */
public final class Threads {

    private static final Log log = LogFactory.getLog(Threads.class);
    private static final long IDLE_SECONDS = 2;

    /** Hands tasks to their own executors, so that no task can hold it up. */
    private static final SingleThread TIMER =
            new SingleThread(factory("secondwind-timer", Threads.class.getClassLoader()));

    private Threads() {}

    /** Gives each task a thread at once, so that a slow one holds up no other. */
    public static ExecutorService onDemand(String name) {
        return new ThreadPoolExecutor(
                0, Integer.MAX_VALUE, IDLE_SECONDS, SECONDS, new SynchronousQueue<>(), factory(name)) {
            @Override
            public void execute(Runnable task) {
                super.execute(logging(task));
            }
        };
    }

    /** Runs one task at a time. It has no thread while no task is running or scheduled. */
    public static ScheduledExecutorService single(String name) {
        return new SingleThread(factory(name));
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public static void after(ScheduledExecutorService executor, Duration delay, Runnable task) {
        executor.schedule(logging(task), delay.toNanos(), NANOSECONDS);
    }

    /** Repeats until the executor stops. Between two runs it waits on the shared timer, and not on a thread of its own. */
    public static void every(ScheduledExecutorService executor, Duration interval, Runnable task) {
        repeatWhile(executor, interval, () -> {
            task.run();
            return true;
        });
    }

    /** As {@link #every}, and also ends when the task returns false. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public static void repeatWhile(ScheduledExecutorService executor, Duration interval, BooleanSupplier task) {
        Runnable run = () -> {
            boolean again = true;
            try {
                again = task.getAsBoolean();
            } finally {
                if (again) {
                    repeatWhile(executor, interval, task);
                }
            }
        };
        onTimer(executor, interval, run);
    }

    /** As {@link #every}, but it takes no thread while the condition is false. That is tested on the timer, so it must be quick. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public static void everyIf(
            ScheduledExecutorService executor, Duration interval, BooleanSupplier condition, Runnable task) {
        Runnable again = () -> everyIf(executor, interval, condition, task);
        Runnable test = () -> {
            if (condition.getAsBoolean()) {
                after(executor, Duration.ZERO, task);
                after(executor, Duration.ZERO, again);
            } else {
                again.run();
            }
        };
        waitOnTimer(executor, interval, logging(test));
    }

    /** As {@link #after}, with the wait on the shared timer. Cancelling the result ends the wait. */
    static Future<?> onTimer(ScheduledExecutorService executor, Duration delay, Runnable task) {
        return waitOnTimer(executor, delay, () -> after(executor, Duration.ZERO, task));
    }

    private static Future<?> waitOnTimer(ScheduledExecutorService executor, Duration delay, Runnable step) {
        Future<?> wait = TIMER.schedule(step, delay.toNanos(), NANOSECONDS);
        if (executor instanceof SingleThread single) {
            single.cancelAtEnd(wait);
        }
        return wait;
    }

    /** For a rare call that can hang on a dead link and that nobody waits for. */
    public static void detached(String name, Runnable task) {
        factory(name).newThread(logging(task)).start();
    }

    /** Stops the executor, and lets the tasks that are already due run until the limit. */
    public static void stop(ExecutorService executor, Duration limit) {
        executor.shutdown();
        try {
            executor.awaitTermination(limit.toNanos(), NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        executor.shutdownNow();
    }

    /** Whether the future ended in time, in whatever way. False if the thread is interrupted, which it then stays. */
    public static boolean await(Future<?> future, Duration limit) {
        try {
            future.get(limit.toNanos(), NANOSECONDS);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return future.isDone();
        } catch (ExecutionException | CancellationException | TimeoutException e) {
            return future.isDone();
        }
    }

    /** False if the thread was interrupted, which it then stays. */
    public static boolean sleep(Duration time) {
        try {
            NANOSECONDS.sleep(time.toNanos());
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** A thread would otherwise get the class loader of whichever thread happens to start it. */
    private static ThreadFactory factory(String name) {
        return factory(name, Thread.currentThread().getContextClassLoader());
    }

    private static ThreadFactory factory(String name, ClassLoader loader) {
        CustomizableThreadFactory named = new CustomizableThreadFactory(name + "-");
        named.setDaemon(true);
        return task -> {
            Thread thread = named.newThread(task);
            thread.setContextClassLoader(loader);
            return thread;
        };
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

    private static final class SingleThread extends ScheduledThreadPoolExecutor {

        private final Set<Future<?>> onTimer = ConcurrentHashMap.newKeySet();

        SingleThread(ThreadFactory factory) {
            super(1, factory, new DiscardPolicy());
            // Without it, a task that arrives just as the thread ends can start two.
            setMaximumPoolSize(1);
            setKeepAliveTime(IDLE_SECONDS, SECONDS);
            allowCoreThreadTimeOut(true);
            setRemoveOnCancelPolicy(true);
            setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        }

        /** The timer must not keep a closed context in memory. */
        void cancelAtEnd(Future<?> wait) {
            onTimer.removeIf(Future::isDone);
            onTimer.add(wait);
            if (isShutdown()) {
                wait.cancel(false);
            }
        }

        @Override
        protected void terminated() {
            onTimer.forEach(wait -> wait.cancel(false));
        }
    }
}
