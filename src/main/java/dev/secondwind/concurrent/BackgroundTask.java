package dev.secondwind.concurrent;

import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/** A bean that works in rounds, one at a time: one after the start, and then those that it asks for. */
public abstract class BackgroundTask implements SmartLifecycle {

    private record Running(ScheduledExecutorService thread, ScheduledRun round) {}

    private final String name;
    private final Duration firstDelay;
    private volatile @Nullable Running running;

    protected BackgroundTask(String name, Duration firstDelay) {
        this.name = name;
        this.firstDelay = firstDelay;
    }

    /** Must ask for the next round if it leaves work. */
    protected abstract void round();

    /** Does not block, and does nothing while stopped. */
    protected final void roundWithin(Duration delay) {
        Running now = running;
        if (now != null) {
            now.round().within(delay);
        }
    }

    /** Runs the task between two rounds. Drops it while stopped. */
    protected final void soon(Runnable task) {
        Running now = running;
        if (now != null) {
            Threads.after(now.thread(), Duration.ZERO, task);
        }
    }

    @Override
    public void start() {
        ScheduledExecutorService thread = Threads.single(name);
        running = new Running(thread, new ScheduledRun(thread, this::round));
        roundWithin(firstDelay);
    }

    @Override
    public void stop() {
        Running stopping = running;
        running = null;
        if (stopping != null) {
            stopping.thread().shutdownNow();
        }
    }

    @Override
    public boolean isRunning() {
        return running != null;
    }
}
