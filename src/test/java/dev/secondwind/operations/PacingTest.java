package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.rig.Client;
import dev.secondwind.topology.ExpiryRenewal;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Replays into a queue that drops what it cannot hold, or what waits too long. */
class PacingTest extends OperatorTest {

    private final List<String> handled = new CopyOnWriteArrayList<>();

    private void prepare(int letters, String source, String key, int value) {
        prepare(letters, "quorum", source, key, value);
    }

    private void prepare(int letters, String type, String source, String key, int value) {
        fill(letters);
        client.delete(queue);
        if (source.equals("policy")) {
            management.setPolicy(vhost, "limit", "^" + queue + "$", Map.of(key, value));
        }
        client.declare(
                queue,
                source.equals("policy")
                        ? Map.of("x-queue-type", type)
                        : Map.of("x-queue-type", type, "x-" + key, value));
    }

    private void consume(int prefetch, Duration work) throws IOException {
        Channel channel = client.connection().createChannel();
        channel.basicQos(prefetch);
        channel.basicConsume(
                queue,
                (tag, delivery) -> {
                    LockSupport.parkNanos(work.toNanos());
                    handled.add(delivery.getProperties().getMessageId());
                    channel.basicAck(delivery.getEnvelope().getDeliveryTag(), false);
                },
                tag -> {});
    }

    private void consumeUntilStuck(int prefetch) throws IOException {
        Channel channel = client.connection().createChannel();
        channel.basicQos(prefetch);
        channel.basicConsume(
                queue, (tag, delivery) -> handled.add(delivery.getProperties().getMessageId()), tag -> {});
    }

    private void assertAllHandled(DeadLetterOperations operations, DeadLetterJob job, int letters) {
        assertEnded(finished(operations, job), State.DONE, letters);
        await().until(() -> handled.size() >= letters);
        assertSameIds(handled, ids(letters));
        assertThat(client.depth(dlq)).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "argument, max-length, 500, 2000, 250, 2",
        "policy, max-length, 100, 2000, 250, 2",
        "policy, message-ttl, 3000, 2000, 250, 3",
        "policy, message-ttl, 3000, 60, 20, 100"
    })
    void allAreHandled(String source, String key, int value, int letters, int prefetch, int millis) throws IOException {
        prepare(letters, source, key, value);
        consume(prefetch, Duration.ofMillis(millis));
        DeadLetterOperations operations = operations(onlooker());

        assertAllHandled(operations, operations.start(queue, REPLAY_ALL, "ada"), letters);
    }

    @ParameterizedTest
    @CsvSource({
        "argument, max-length, 150, 150",
        "argument, message-ttl, 60000, 0",
        "policy, max-length, 150, 150",
        "policy, message-ttl, 3000, 0"
    })
    void withoutAConsumerItSendsWhatTheQueueKeepsAndWaitsWithTheRest(String source, String key, int value, int kept)
            throws IOException {
        prepare(400, source, key, value);
        DeadLetterOperations operations = operations(onlooker());

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        await().until(() -> operations.job(job.id()).message().startsWith("Waiting for a consumer"));
        assertThat(operations.job(job.id()).done()).isEqualTo(kept);
        assertThat(search(operations, Selection.ALL).total()).isEqualTo(400 - kept);
        consume(250, Duration.ZERO);
        assertAllHandled(operations, job, 400);
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "quorum"})
    void aConsumerThatComesAndGoesWithoutTakingDoesNotHideWhatTheQueueDrops(String type) throws IOException {
        prepare(300, type, "policy", "max-length", 120);
        var context = onlooker().start();
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        Broker broker = context.getBean(Brokers.class).of(context.getBean(ConnectionFactory.class));

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        client.awaitDepth(queue, 1);
        try (ExpiryRenewal renewal = new ExpiryRenewal(broker.topology(), broker.factory())) {
            await().pollInSameThread()
                    .pollInterval(Duration.ofMillis(10))
                    .during(Duration.ofSeconds(3))
                    .until(() -> {
                        renewal.renew(List.of(queue));
                        DeadLetterJob now = operations.job(job.id());
                        return now.state() != State.RUNNING || now.message().startsWith("Waiting for");
                    });
        }
        assertThat(operations.job(job.id()).done()).isEqualTo(client.depth(queue));
        consume(250, Duration.ZERO);
        assertAllHandled(operations, job, 300);
    }

    @ParameterizedTest
    @CsvSource({"argument, 6000", "policy, 3000"})
    void theFirstMessageDoesNotExpireWhenTheConsumerThatItWasSentForLeaves(String source, int ttl) throws Exception {
        prepare(3, "classic", source, "message-ttl", ttl);
        Channel full = client.connection().createChannel();
        full.basicQos(1);
        CompletableFuture<String> holding = new CompletableFuture<>();
        full.basicConsume(queue, (tag, delivery) -> holding.complete(tag), tag -> {});
        client.publish(queue, "fills the prefetch");
        String consumerTag = holding.get();
        DeadLetterOperations operations = operations(onlooker());

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        await().during(Duration.ofMillis(100)).until(() -> client.depth(queue) == 1);
        full.basicCancel(consumerTag);
        await().until(() -> operations.job(job.id()).message().startsWith("Waiting for a consumer"));
        assertThat(operations.job(job.id()).done()).isZero();
        await().until(() -> client.depth(queue) == 0);
        consume(250, Duration.ZERO);
        assertAllHandled(operations, job, 3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "quorum"})
    void aConsumerThatGetsStuckHoldsTheJobEvenUnderALimitBelowTheWindow(String type) throws IOException {
        prepare(1_500, type, "policy", "max-length", 2);
        consumeUntilStuck(700);
        DeadLetterOperations operations = operations(onlooker());

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        await().until(() -> handled.size() == 700 || operations.job(job.id()).state() != State.RUNNING);
        await().during(Duration.ofSeconds(1))
                .until(() -> operations.job(job.id()).state() != State.RUNNING
                        || operations.job(job.id()).message().startsWith("Waiting for the consumers"));
        assertThat(operations.job(job.id()).state()).isEqualTo(State.RUNNING);
        assertThat(operations.job(job.id()).done()).isLessThan(750);
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "quorum"})
    void aConsumerThatStartsJustAfterADropDoesNotHideIt(String type) throws IOException {
        prepare(300, type, "policy", "max-length", 120);
        DeadLetterOperations operations = operations(onlooker());

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        await().during(Duration.ofMillis(700)).until(() -> client.depth(queue) == 120);
        consume(250, Duration.ZERO);
        assertAllHandled(operations, job, 300);
    }

    @Test
    void aListenerThatStartsWhileTheFirstMessageIsWatchedGetsEachOnce() {
        prepare(300, "policy", "max-length", 120);
        DeadLetterOperations operations = operations(app().listener(
                        queue,
                        message -> handled.add(message.getMessageProperties().getMessageId())));
        operations.pause(queue, "ada");
        await().until(() -> client.consumers(queue) == 0);

        DeadLetterJob job = operations.start(queue, REPLAY_ALL, "ada");

        client.awaitDepth(queue, 1);
        operations.resume(queue, "ada");
        assertAllHandled(operations, job, 300);
    }

    @Test
    void aSlowListenerOfTheStarterGetsAllBeforeTheyExpire() {
        prepare(60, "policy", "message-ttl", 3_000);
        DeadLetterOperations operations = operations(app().listener(queue, message -> {
            // One longer call, when those in hand are past their TTL, must not make the consumer give them back.
            LockSupport.parkNanos(
                    Duration.ofMillis(handled.size() == 33 ? 1_000 : 100).toNanos());
            handled.add(message.getMessageProperties().getMessageId());
        }));

        assertAllHandled(operations, operations.start(queue, REPLAY_ALL, "ada"), 60);
    }

    @Test
    void runNowIsPacedToo() throws IOException {
        management.setPolicy(vhost, "limit", "^" + queue + "$", Map.of("max-length", 100));
        try (var failing = consumer("secondwind.defaults.delays=1h").start()) {
            for (int sent = 0; sent < 400; sent += 50) {
                int first = sent;
                client.publish(
                        "",
                        queue,
                        50,
                        i -> Client.persistent().messageId("m" + (first + i)).build(),
                        i -> new byte[1]);
                client.awaitDepth(queue + ".retry.1h", sent + 50);
            }
        }
        consume(10, Duration.ofMillis(3));
        DeadLetterOperations operations =
                operations(app("secondwind.consumers.work.queue=" + queue, "secondwind.defaults.delays=1h"));

        assertAllHandled(operations, operations.start(queue, Request.of(Action.RUN_NOW, Selection.ALL), "ada"), 400);
    }

    @Test
    void aPauseDuringAReplayHoldsItUntilTheQueueIsResumed() {
        fill(300);
        listener.broken = false;
        DeadLetterOperations operations = operations(consumer());
        DeadLetterJob job = operations.start(queue, REPLAY_ALL.withRate(60), "ada");
        await().until(() -> listener.calls.size() > 70);

        operations.pause(queue, "ada");

        await().until(() -> operations.job(job.id()).message().startsWith("Waiting for a consumer"));
        assertThat(client.depth(queue)).isLessThan(10);
        operations.resume(queue, "ada");
        assertEnded(finished(operations, job), State.DONE, 300);
        await().until(() -> listener.calls.size() >= 300);
    }
}
