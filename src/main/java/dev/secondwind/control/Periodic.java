package dev.secondwind.control;

import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/** A bean with one thread, which does a round at intervals while the context runs. */
public abstract class Periodic implements SmartLifecycle {

    private final String name;
    private final Duration interval;
    private volatile @Nullable ScheduledExecutorService thread;

    protected Periodic(String name, Duration interval) {
        this.name = name;
        this.interval = interval;
    }

    protected abstract void round();

    /** Runs the task between two rounds. Drops it while stopped. */
    protected final void soon(Runnable task) {
        ScheduledExecutorService running = thread;
        if (running != null) {
            Threads.after(running, Duration.ZERO, task);
        }
    }

    @Override
    public void start() {
        ScheduledExecutorService started = Threads.single(name);
        thread = started;
        Threads.every(started, interval, this::round);
    }

    @Override
    public void stop() {
        ScheduledExecutorService stopping = thread;
        thread = null;
        if (stopping != null) {
            stopping.shutdownNow();
        }
    }

    @Override
    public boolean isRunning() {
        return thread != null;
    }
}
