package dev.secondwind.log;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Logs events by kind: the first with its detail, the next few on a line each, and beyond that only a count every ten
 * seconds.
 */
public final class RateLimitedLog {

    private static final Duration WINDOW = Duration.ofSeconds(10);
    private static final int LINES_PER_WINDOW = 5;
    private static final int MOST_KINDS = 1_000;

    /** After so long without one, a kind is news again. */
    private static final long QUIET_NANOS = Duration.ofMinutes(10).toNanos();

    private final Consumer<String> sink;
    private final Executor afterWindow;
    private final Map<String, Kind> kinds = new ConcurrentHashMap<>();

    public RateLimitedLog(Consumer<String> sink) {
        this(sink, CompletableFuture.delayedExecutor(WINDOW.toMillis(), MILLISECONDS));
    }

    RateLimitedLog(Consumer<String> sink, Executor afterWindow) {
        this.sink = sink;
        this.afterWindow = afterWindow;
    }

    /** @param kind a plural noun phrase, which the summary counts */
    public void log(String kind, Supplier<String> line, Supplier<String> detail) {
        Kind known = kinds.get(kind);
        if (known == null) {
            known = kinds.computeIfAbsent(kinds.size() < MOST_KINDS ? kind : "events of other kinds", Kind::new);
        }
        long count = known.inWindow.incrementAndGet();
        if (count == 1) {
            afterWindow.execute(known::summarise);
            long now = System.nanoTime();
            String more = now - known.lastWindow > QUIET_NANOS ? detail.get() : "";
            known.lastWindow = now;
            sink.accept(more.isEmpty() ? line.get() : line.get() + "\n" + more);
        } else if (count <= LINES_PER_WINDOW) {
            sink.accept(line.get());
        }
    }

    private final class Kind {
        private final String name;
        private final AtomicLong inWindow = new AtomicLong();
        private volatile long lastWindow = System.nanoTime() - 2 * QUIET_NANOS;

        Kind(String name) {
            this.name = name;
        }

        void summarise() {
            long unlogged = inWindow.getAndSet(0) - LINES_PER_WINDOW;
            if (unlogged > 0) {
                sink.accept("%d more %s in the last %d s".formatted(unlogged, name, WINDOW.toSeconds()));
            }
        }
    }
}
