package dev.secondwind.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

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
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.Assert;

/** A dead-letter queue full of copies of three dead letters that a real listener caused, and an operator. */
final class Graveyard implements AutoCloseable {

    static final String QUEUE = "orders";
    static final String DLQ = QUEUE + ".dlq";
    private static final int CAUSES = 3;

    final Client client;
    final DeadLetterOperations operations;
    private final ConfigurableApplicationContext context;
    private final List<GetResponse> originals;
    private final int bodySize;

    static class Failing {
        @RabbitListener(queues = QUEUE)
        void on(String cause) throws ConnectException {
            switch (cause) {
                case "0" -> throw new ConnectException("The payment gateway refused the connection");
                case "1" -> throw new IllegalArgumentException("Unknown currency");
                default -> throw new IllegalStateException("The customer has no address");
            }
        }
    }

    Graveyard(int port, String vhost, int bodySize) {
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
                .start();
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
        String item = "{\"sku\":\"A-1042\",\"title\":\"Blue enamel mug\",\"quantity\":2,\"cents\":1250},";
        String items = item.repeat(Math.max(0, (bodySize - 40) / item.length()));
        client.publish(
                "",
                DLQ,
                messages,
                i -> {
                    BasicProperties original = originals.get(i % CAUSES).getProps();
                    Map<String, Object> headers = new HashMap<>(original.getHeaders());
                    headers.put(
                            "secondwind-failed-at",
                            start.plusMillis(10L * i + 1).toString());
                    return original.builder()
                            .messageId("order-" + i)
                            .headers(headers)
                            .build();
                },
                i -> {
                    String json = "{\"order\":" + i + ",\"items\":[" + items + "{}]}";
                    return (json + " ".repeat(Math.max(0, bodySize - json.length()))).getBytes(UTF_8);
                });
        client.awaitDepth(DLQ, messages);
    }

    Duration search(Selection selection, long expected) {
        long start = System.nanoTime();
        DeadLetterPage page = operations.search(QUEUE, selection, 50, null);
        Duration time = Duration.ofNanos(System.nanoTime() - start);
        Assert.state(
                page.total() == expected && page.groups().size() == Math.min(expected, CAUSES),
                () -> "The search found " + page.total());
        return time;
    }

    Duration replay(int messages) {
        long start = System.nanoTime();
        String id = operations
                .start(QUEUE, Request.of(Action.REPLAY, Selection.ALL), "bench")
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
