package dev.secondwind.bench;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Waiting;
import java.net.ConnectException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

/** A dead-letter queue full of different orders, with the failures of a real listener, and an operator. */
final class DeadLetterFixture implements AutoCloseable {

    static final String QUEUE = "orders";
    static final String DLQ = QUEUE + ".dlq";
    static final int CAUSES = 3;

    /** Stands for an order's number in the real failures. */
    private static final String NUMBER = "#number#";

    /** Tomcat would print its start between the tables. The logger keeps its level only while it is held. */
    private static final Logger TOMCAT = Logger.getLogger("org.apache");

    final Client client;
    final DeadLetterOperations operations;
    final String url;
    private final ConfigurableApplicationContext context;
    private final List<GetResponse> originals;
    private final int bodySize;

    /** Of the latest {@link #search}. */
    @Nullable
    String snapshot;

    static class Failing {
        @RabbitListener(queues = QUEUE)
        void on(String cause) throws ConnectException {
            switch (cause) {
                case "0" ->
                    throw new ConnectException("The payment gateway refused the connection for order " + NUMBER);
                case "1" -> throw new IllegalArgumentException("Unknown currency in order " + NUMBER);
                default -> throw new IllegalStateException("The customer of order " + NUMBER + " has no address");
            }
        }
    }

    DeadLetterFixture(int port, String vhost, int bodySize) {
        TOMCAT.setLevel(Level.WARNING);
        this.bodySize = bodySize;
        client = new Client(port, vhost);
        client.declare(QUEUE);
        ConfigurableApplicationContext failing = new App(port, vhost)
                .properties("secondwind.defaults.delays=0s,0s,0s")
                .beans(new Failing())
                .start();
        IntStream.range(0, CAUSES).forEach(cause -> client.publish(QUEUE, "" + cause));
        originals = client.take(DLQ, CAUSES);
        failing.close();
        context = new App(port, vhost)
                .properties("secondwind.dead-letters.queues=" + QUEUE)
                // As for the shovel, nothing consumes the queue, so there is no backlog to pace by.
                .properties("secondwind.dead-letters.unlimited=" + QUEUE + "," + QUEUE + ".dlq")
                .properties(
                        "spring.main.web-application-type=servlet",
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "server.shutdown=immediate",
                        "management.endpoints.web.exposure.include=deadletters",
                        "management.endpoint.deadletters.access=read-only")
                .start();
        url = "http://127.0.0.1:%s/actuator/deadletters/%s"
                .formatted(context.getEnvironment().getProperty("local.server.port"), QUEUE);
        operations = context.getBean(DeadLetterOperations.class);
    }

    String description() {
        return "%,d-byte bodies, %,d-byte stack traces"
                .formatted(
                        bodySize,
                        Client.header(originals.get(0), "x-exception-stacktrace")
                                .length());
    }

    /** Empties both queues first. */
    void fill(int messages) {
        Stream.of(QUEUE, DLQ).forEach(queue -> client.call(channel -> channel.queuePurge(queue)));
        Instant start = Instant.now().minusSeconds(86_400);
        client.publish(
                "",
                DLQ,
                messages,
                i -> {
                    BasicProperties original = originals.get(i % CAUSES).getProps();
                    Map<String, Object> headers = new HashMap<>(original.getHeaders());
                    for (String name : List.of("x-exception-message", "x-exception-stacktrace", "secondwind-history")) {
                        headers.put(name, String.valueOf(headers.get(name)).replace(NUMBER, "" + Orders.number(i)));
                    }
                    headers.put(
                            "secondwind-failed-at",
                            start.plusMillis(10L * i + 1).toString());
                    headers.put("tenant", Orders.TENANTS.get(i % Orders.TENANTS.size()));
                    headers.put("traceparent", Orders.traceparent(i));
                    return original.builder()
                            .messageId(Orders.id(i))
                            .headers(headers)
                            .build();
                },
                i -> Orders.body(i, bodySize));
        client.awaitDepth(DLQ, messages);
    }

    /** A first search, which reads the queue. */
    Duration search(Selection selection, long expected) {
        long start = System.nanoTime();
        snapshot = operations.readDeadLetters(QUEUE).id();
        DeadLetterPage page = operations.search(QUEUE, selection.withSnapshot(snapshot), 50, null);
        Duration time = Duration.ofNanos(System.nanoTime() - start);
        Assert.state(
                page.total() == expected && page.groups().size() == Math.min(expected, CAUSES),
                () -> "The search found " + page.total());
        return time;
    }

    Duration replay(int messages) {
        return replay(messages, Selection.ALL);
    }

    /** As the console does it, after a {@link #search}. */
    Duration replayLatestSnapshot(int messages) {
        return replay(messages, Selection.ALL.withSnapshot(snapshot));
    }

    private Duration replay(int messages, Selection selection) {
        long start = System.nanoTime();
        String id = operations
                .start(QUEUE, Request.of(Action.REPLAY, selection), "bench")
                .id();
        DeadLetterJob job = Waiting.await("the replay")
                .forever()
                .until(() -> operations.job(id), now -> now.state().isOver());
        Assert.state(job.done() == messages, job::toString);
        return moved(start, messages);
    }

    Duration moved(long start, int messages) {
        Duration time = Duration.ofNanos(System.nanoTime() - start);
        client.awaitDepth(QUEUE, messages);
        client.awaitDepth(DLQ, 0);
        return time;
    }

    @Override
    public void close() {
        context.close();
        client.close();
    }
}
