package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.support.BrokerTest;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

/** A queue with dead letters, and an operator. */
abstract class OperatorTest extends BrokerTest {

    static final String AUDIT_QUEUE = "secondwind.audit";

    static final Map<String, Object> KEEPING = Map.of("x-delivery-limit", Integer.MAX_VALUE);
    static final Request REPLAY_ALL = Request.of(Action.REPLAY, Selection.ALL);

    /** Notes each call, and fails while it is broken. */
    static class Listener {
        final List<String> calls = new CopyOnWriteArrayList<>();
        final List<Message> messages = new CopyOnWriteArrayList<>();
        volatile boolean broken = true;

        @RabbitListener(queues = "${test.queue}")
        void on(Message message) {
            boolean fails = broken;
            messages.add(message);
            calls.add(new String(message.getBody(), UTF_8) + "#"
                    + message.getMessageProperties().getHeader(SecondWindHeaders.ATTEMPT));
            if (fails) {
                throw new IllegalStateException("still broken");
            }
        }
    }

    final Listener listener = new Listener();

    /** An application that consumes nothing, and was given the queue. */
    App onlooker(String... properties) {
        return app("secondwind.dead-letters.queues=" + queue).properties(properties);
    }

    App consumer(String... properties) {
        client.declare(queue);
        return app("secondwind.defaults.delays=none").properties(properties).beans(listener);
    }

    static DeadLetterOperations operations(App app) {
        return app.start().getBean(DeadLetterOperations.class);
    }

    /** Dead letters as stock Spring leaves them, with the ids and bodies m0, m1 and so on. */
    void fill(int count) {
        client.declare(queue);
        client.declare(dlq, KEEPING);
        client.publish(
                "",
                dlq,
                count,
                i -> Client.persistent()
                        .messageId("m" + i)
                        .timestamp(Date.from(Instant.ofEpochSecond(1_700_000_000L + i)))
                        .headers(Map.of(
                                "x-exception-message",
                                "no luck",
                                "x-exception-stacktrace",
                                "java.io.IOException: no luck\n\tat shop.Till.ring(Till.java:7)"))
                        .build(),
                i -> ("m" + i).getBytes(UTF_8));
    }

    static List<String> ids(int count) {
        return IntStream.range(0, count).mapToObj(i -> "m" + i).toList();
    }

    /** Takes all ready messages out of the queue, and returns their ids. */
    List<String> drain(String name) {
        return client.call(channel -> {
            List<String> ids = new CopyOnWriteArrayList<>();
            int depth = channel.queueDeclarePassive(name).getMessageCount();
            channel.basicConsume(
                    name,
                    true,
                    (tag, delivery) -> ids.add(delivery.getProperties().getMessageId()),
                    tag -> {});
            await().until(() -> ids.size() >= depth);
            return ids;
        });
    }

    /** For a queue that has been read and given back, or was filled from one: its order is not promised. */
    static void assertSameIds(List<String> actual, List<String> expected) {
        assertThat(actual.stream().sorted().toList())
                .isEqualTo(expected.stream().sorted().toList());
    }

    DeadLetterJob run(DeadLetterOperations operations, Request request) {
        return finished(operations, operations.start(queue, request, "ada"));
    }

    static DeadLetterJob finished(DeadLetterOperations operations, DeadLetterJob job) {
        return await().until(() -> operations.job(job.id()), now -> now.state().isOver());
    }

    DeadLetterPage search(DeadLetterOperations operations, Selection selection) {
        return operations.search(queue, selection, 50, null);
    }

    static void assertEnded(DeadLetterJob job, DeadLetterJob.State state, long done) {
        assertThat(List.<Object>of(job.state(), job.done())).as(job.toString()).containsExactly(state, done);
    }
}
