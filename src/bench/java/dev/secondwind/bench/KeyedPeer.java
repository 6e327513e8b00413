package dev.secondwind.bench;

import static java.util.Objects.requireNonNull;

import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.util.Assert;

/** An application that consumes messages with keys, with the starter or without. */
final class KeyedPeer implements AutoCloseable {

    static class Listener {

        private volatile @Nullable KeyedRound round;

        @RabbitListener(queues = "${bench.queue}")
        public void handle(byte[] body) {
            requireNonNull(round).handle(body);
        }
    }

    private static final class QueueFinder implements ConsumerObserver {

        private volatile @Nullable CoveredQueue queue;

        @Override
        public void covered(CoveredQueue covered) {
            queue = covered;
        }
    }

    private final PeerQueues place;
    private final List<String> queues;
    private final boolean keepsOrder;
    private final Listener listener = new Listener();
    private final QueueFinder finder = new QueueFinder();
    private final BootWorker worker;

    private KeyedPeer(
            PeerQueues place, List<String> queues, int consumers, boolean keepsOrder, BiConsumer<App, Listener> setUp) {
        this.place = place;
        this.queues = queues;
        this.keepsOrder = keepsOrder;
        queues.forEach(queue -> place.client()
                .declare(queue, Map.of("x-queue-type", place.options().queueType())));
        App app = BootWorker.app(place, consumers).beans(finder);
        setUp.accept(app, listener);
        this.worker = new BootWorker(app);
    }

    static KeyedPeer orderedBy(PeerQueues place, int parallelKeys, Duration delay) {
        return new KeyedPeer(
                place,
                List.of(place.queue()),
                1,
                true,
                (app, listener) -> app.beans(listener)
                        .properties(
                                "secondwind.enabled=true",
                                "secondwind.defaults.delays=" + delay.toMillis() + "ms",
                                "secondwind.defaults.ordered-by=" + KeyedRound.KEY_HEADER,
                                "secondwind.defaults.parallel-keys=" + parallelKeys));
    }

    /** The starter without ordered-by. */
    static KeyedPeer unordered(PeerQueues place, int consumers) {
        return new KeyedPeer(
                place,
                List.of(place.queue()),
                consumers,
                false,
                (app, listener) -> app.beans(listener).properties(place.starterProperties()));
    }

    /** Stock Spring keeps a queue's order only with one consumer. */
    static KeyedPeer oneStockConsumer(PeerQueues place) {
        return new KeyedPeer(place, List.of(place.queue()), 1, true, App::beans);
    }

    /** Each queue has one consumer, with Boot's blocking retry. Simple containers give each a thread of its own. */
    static KeyedPeer sharded(PeerQueues place, int shards, Duration delay) {
        List<String> queues = IntStream.range(0, shards)
                .mapToObj(shard -> place.queue() + "-" + shard)
                .toList();
        return new KeyedPeer(place, queues, 1, true, (app, listener) -> {
            app.properties(place.options().prefetchProperty("spring.rabbitmq.listener.simple."))
                    .properties(
                            "spring.rabbitmq.listener.type=simple",
                            "spring.rabbitmq.listener.simple.retry.enabled=true",
                            "spring.rabbitmq.listener.simple.retry.initial-interval=" + delay.toMillis() + "ms");
            queues.forEach(queue -> app.listener(queue, message -> listener.handle(message.getBody())));
        });
    }

    /** Times from the first call to the last success. */
    Duration drain(KeyedRound round) throws InterruptedException {
        start(round);
        return finish(round);
    }

    void start(KeyedRound round) {
        round.publish(place.client(), queues, place.options().bodySize());
        listener.round = round;
        worker.start(0);
        round.consumersStarted();
    }

    /** Waits until all that the listener has not handled is exactly this many messages of blocked keys. */
    void awaitBlocked(KeyedRound round, int messages) {
        Waiting.await("%,d messages to wait for their key".formatted(messages))
                .atMost(Duration.ofSeconds(45 + messages / 1_000))
                .until(() -> round.unhandled() == messages && blockedKeys().waitingMessages() == messages);
    }

    /** Has the key's retry made at once, and starts the round's clock again. */
    void release(KeyedRound round, int key) {
        round.startClock();
        Assert.state(blockedKeys().release(KeyedRound.keyName(key), null), "The key was not blocked");
    }

    Duration finish(KeyedRound round) throws InterruptedException {
        Duration time = round.awaitHandled();
        worker.stop();
        Client client = place.client();
        for (String queue : queues) {
            Waiting.await("the consumers to leave " + queue).until(() -> client.consumers(queue) == 0);
            Assert.state(client.depth(queue) == 0, "Messages are left in " + queue);
        }
        round.verify(place.queue(), keepsOrder);
        return time;
    }

    BlockedKeys blockedKeys() {
        return requireNonNull(requireNonNull(finder.queue).blockedKeys());
    }

    @Override
    public void close() {
        worker.close();
    }
}
