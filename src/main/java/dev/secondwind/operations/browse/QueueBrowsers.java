package dev.secondwind.operations.browse;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.OnDemandTicker;
import dev.secondwind.control.ControlExchange;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.envelope.StoredMessage;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Who browses which queue of one broker. A browser holds the messages, so that a second one would find the queue empty.
 * So a browser takes a lock first, and tells all instances what it holds.
 */
public final class QueueBrowsers {

    /** How often an instance tells the others of its progress. */
    public static final Duration HEARTBEAT = Duration.ofMillis(400);

    public static final int SCAN_BATCH = 10_000;

    private static final String TOPIC = "readers";
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final Duration MAX_RETURN_DELAY = Duration.ofMinutes(10);

    /** Each takes a channel. */
    private static final int MAX_AT_ONCE = 8;

    private static final long FRESH_NANOS = Duration.ofSeconds(3).toNanos();

    /** @param left what the queue holds, counting what the browser has out */
    public record Progress(long read, long left) {}

    /** Messages that a browser gave back, and that the queue does not offer or count yet. */
    public record Unreturned(long messages, long total, long until) {

        public String explanation(String queue) {
            return ("%d dead letters are not yet back in '%s' after the last look. A delayed-retry-type policy holds them "
                            + "back, or a delivery-limit policy sent them through the error queue")
                    .formatted(messages, queue);
        }
    }

    /** A queue whose messages needed fresh copies and got none, and how long it was then. */
    public record CopyFailure(String why, long total) {}

    private record RemoteProgress(Progress progress, long at) {}

    private final Broker broker;
    private final OperationsConnection connection;
    private final ControlExchange exchange;
    private final Semaphore slots = new Semaphore(MAX_AT_ONCE, true);
    private final Map<String, Semaphore> localLocks = new ConcurrentHashMap<>();
    private final Map<String, QueueBrowser> local = new ConcurrentHashMap<>();
    private final Map<String, RemoteProgress> remote = new ConcurrentHashMap<>();
    private final Map<String, Unreturned> unreturned = new ConcurrentHashMap<>();
    private final Map<String, CopyFailure> copyFailure = new ConcurrentHashMap<>();

    /** Queues that delay what is given back, as one with a delayed-retry-type does. A fresh copy is not delayed. */
    private final Set<String> delaying = ConcurrentHashMap.newKeySet();

    private final Set<String> wanted = ConcurrentHashMap.newKeySet();

    private final OnDemandTicker heartbeat = new OnDemandTicker("secondwind-browsers", HEARTBEAT, this::announceAll);

    public QueueBrowsers(Broker broker, OperationsConnection connection, ControlExchange exchange) {
        this.broker = broker;
        this.connection = connection;
        this.exchange = exchange;
        exchange.listen(TOPIC, this::receive);
    }

    /** A job holds this lock for its whole length, and the lock for browsing only while it holds messages. */
    public QueueLock lockForJob(String queue, Runnable whileWaiting) {
        return lock("job:" + queue, whileWaiting);
    }

    /** For {@link #read}: gives up after a minute. */
    public static Runnable failAfterTimeout(String queue) {
        long start = System.nanoTime();
        return () -> Assert.state(
                System.nanoTime() - start < TIMEOUT.toNanos(),
                () ->
                        "'%s' is busy with a job or another search. Its messages are still there; try again when that is over"
                                .formatted(queue));
    }

    /** Shows each message to the visitor and leaves all in place. */
    public void scan(BrowsableQueue source, Consumer<StoredMessage> visitor) {
        read(source, SCAN_BATCH, failAfterTimeout(source.queue()), browser -> {
            browser.forEach(visitor);
            return true;
        });
    }

    public <T> T read(BrowsableQueue source, int maxBatchSize, Runnable whileWaiting, Function<QueueBrowser, T> work) {
        String queue = source.queue();
        try (QueueLock lock = lock("read:" + queue, () -> {
            whileWaiting.run();
            exchange.send(TOPIC, new ControlMessage("wanted", Map.of("queue", queue)));
        })) {
            while (!acquireSlot()) {
                whileWaiting.run();
                wanted.addAll(local.keySet());
                Assert.state(!Thread.currentThread().isInterrupted(), "The application is stopping");
            }
            try {
                // The broker frees a dead browser's lock a moment before its messages.
                BackOff.POLLING.pollWhile(() -> lock.admin().hasConsumers(queue), Duration.ofSeconds(2));
                wanted.remove(queue);
                return read(lock.admin(), source, maxBatchSize, work);
            } finally {
                slots.release();
            }
        }
    }

    /** Null once most of them are back, given how many are ready now, or when they are given up for gone. */
    public @Nullable Unreturned unreturned(String queue, long ready) {
        return unreturned.computeIfPresent(
                queue,
                (key, one) ->
                        2 * (one.total() - ready) > one.messages() && System.nanoTime() - one.until() < 0 ? one : null);
    }

    public @Nullable CopyFailure copyFailure(String queue) {
        return copyFailure.get(queue);
    }

    public void forgetCopyFailure(String queue) {
        copyFailure.remove(queue);
    }

    private <T> T read(AdminChannels admin, BrowsableQueue source, int maxBatchSize, Function<QueueBrowser, T> work) {
        String queue = source.queue();
        QueueBrowser browser = new QueueBrowser(
                broker, admin, delaying.contains(queue) ? source.copiedAtOnce() : source, maxBatchSize);
        try (browser) {
            local.put(queue, browser);
            heartbeat.wake();
            // Under an alarm no confirm comes, and looking must still work.
            announce(queue, browser).awaitAnswers(() -> false, Duration.ofMillis(250));
            return work.apply(browser);
        } finally {
            String why = browser.copyFailure();
            if (why != null) {
                copyFailure.put(queue, new CopyFailure(why, browser.left()));
            }
            ControlMessage released = new ControlMessage(
                    "released",
                    Map.of(
                            "queue",
                            queue,
                            "left",
                            "" + browser.left(),
                            "away",
                            source.expiring() || browser.missing() == 0 ? "" : "" + browser.missing(),
                            "delayed",
                            "" + admin.brokerIsAtLeast(4, 3)));
            receive(released);
            local.remove(queue);
            exchange.send(TOPIC, released);
        }
    }

    /** Whether someone waits for the queue's present browser. */
    public boolean isWanted(String queue) {
        return wanted.contains(queue);
    }

    public @Nullable Progress progress(String queue) {
        QueueBrowser browser = local.get(queue);
        if (browser != null) {
            return new Progress(browser.read(), browser.left());
        }
        RemoteProgress reported = remote.get(queue);
        return reported == null || System.nanoTime() - reported.at() > FRESH_NANOS ? null : reported.progress();
    }

    /** Why the queue's messages could not be replaced by fresh copies now, or null. */
    public @Nullable String copyObstacle() {
        return FreshCopies.obstacle(broker);
    }

    public void stop() {
        heartbeat.stop();
    }

    private boolean acquireSlot() {
        try {
            return slots.tryAcquire(200, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private boolean announceAll() {
        local.forEach(this::announce);
        return !local.isEmpty();
    }

    private ConfirmedPublishes announce(String queue, QueueBrowser browser) {
        return exchange.send(
                TOPIC,
                new ControlMessage(
                        "reading", Map.of("queue", queue, "read", "" + browser.read(), "left", "" + browser.left())));
    }

    private void receive(ControlMessage message) {
        String queue = message.get("queue");
        switch (message.type()) {
            case "reading" ->
                remote.put(
                        queue,
                        new RemoteProgress(
                                new Progress(message.number("read"), message.number("left")), System.nanoTime()));
            case "released" -> {
                if (!message.get("away").isEmpty()) {
                    boolean delayed = Boolean.parseBoolean(message.get("delayed"));
                    long until = System.nanoTime() + (delayed ? MAX_RETURN_DELAY : TIMEOUT).toNanos();
                    unreturned.put(queue, new Unreturned(message.number("away"), message.number("left"), until));
                    if (delayed) {
                        delaying.add(queue);
                    }
                }
                remote.remove(queue);
            }
            default -> {
                if (local.containsKey(queue)) {
                    wanted.add(queue);
                }
            }
        }
    }

    private QueueLock lock(String name, Runnable whileWaiting) {
        return QueueLock.take(
                connection, localLocks.computeIfAbsent(name, key -> new Semaphore(1)), name, whileWaiting);
    }
}
