package dev.secondwind.consume;

import dev.secondwind.consume.Flow.Mode;
import dev.secondwind.publish.Threads;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * One consumer as its container sees it. Behind it, the real consumer is cancelled and started again as the flow
 * demands, so a pause holds no message and no thread, and leaves the container's other queues alone.
 */
final class Valve {

    private static final Log log = LogFactory.getLog(Valve.class);

    /** What the container passed to {@code basicConsume}. */
    record Request(
            String queue,
            String tag,
            boolean noLocal,
            boolean exclusive,
            @Nullable Map<String, Object> arguments,
            com.rabbitmq.client.Consumer consumer) {}

    private final Line line;
    private final @Nullable CoveredQueue queue;
    private final Request request;
    private final int prefetch;
    private final String tag;
    private final ReentrantLock lock = new ReentrantLock();

    private Mode mode = Mode.SHUT;
    private int starts;
    private boolean closed;
    private volatile @Nullable Recorder live;

    Valve(Line line, @Nullable CoveredQueue queue, Request request, int prefetch) {
        this.line = line;
        this.queue = queue;
        this.request = request;
        this.prefetch = prefetch;
        this.tag = request.tag().isEmpty() ? "ctag-" + UUID.randomUUID() : request.tag();
    }

    /** Returns the consumer tag that the container knows. */
    String open() throws IOException {
        lock.lock();
        try {
            if (queue != null) {
                queue.flow().probe();
                queue.flow().valves().add(this);
            }
            // Before the first delivery, which the container may get before this returns.
            request.consumer().handleConsumeOk(tag);
            apply();
        } catch (IOException | RuntimeException e) {
            forget();
            throw e;
        } finally {
            lock.unlock();
        }
        line.channel.addShutdownListener(signal -> {
            forget();
            // With no real consumer, the client would tell the container nothing, and it would never restart.
            if (live == null) {
                Threads.detached("secondwind-valve", () -> request.consumer().handleShutdownSignal(tag, signal));
            }
        });
        return tag;
    }

    void adjust() {
        lock.lock();
        try {
            apply();
        } catch (IOException | RuntimeException e) {
            log.debug("The channel closed, and its container starts again", e);
        } finally {
            lock.unlock();
        }
    }

    /** The container cancels it. */
    void close() throws IOException {
        Recorder last;
        lock.lock();
        try {
            closed = true;
            forget();
            last = live;
        } finally {
            lock.unlock();
        }
        if (last == null) {
            request.consumer().handleCancelOk(tag);
        } else {
            line.channel.basicCancel(last.realTag);
        }
    }

    private void apply() throws IOException {
        Mode wanted = queue == null ? Mode.FULL : queue.flow().mode();
        if (closed || wanted == mode) {
            return;
        }
        Recorder old = live;
        if (old != null) {
            live = null;
            old.replaced = true;
            line.channel.basicCancel(old.realTag);
        }
        mode = wanted;
        if (wanted != Mode.SHUT) {
            Recorder next = new Recorder(
                    request.consumer(), tag, starts++ == 0 ? tag : "ctag-" + UUID.randomUUID(), line, queue);
            // A prefetch applies to the consumers that start after it is set.
            if (wanted == Mode.TRICKLE) {
                line.channel.basicQos(1);
            }
            line.channel.basicConsume(
                    request.queue(),
                    false,
                    next.realTag,
                    request.noLocal(),
                    request.exclusive(),
                    request.arguments(),
                    next);
            live = next;
            if (wanted == Mode.TRICKLE) {
                line.channel.basicQos(prefetch);
            }
        }
    }

    private void forget() {
        if (queue != null) {
            queue.flow().valves().remove(this);
        }
    }
}
