package dev.secondwind.bench;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import dev.secondwind.MessageSender;
import dev.secondwind.journal.StreamJournal;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.springframework.amqp.rabbit.connection.CorrelationData;
import org.springframework.amqp.rabbit.core.RabbitOperations;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.boot.rabbitmq.autoconfigure.metrics.RabbitMetricsAutoConfiguration;
import org.springframework.util.Assert;

final class SenderSuite implements Suite {

    /** Returns once every message is confirmed. */
    private interface SendMethod {
        void send(int messages) throws Exception;
    }

    private static final String ASYNC = "async";
    private static final String SYNC = "sync";
    private static final String QUEUE = "sent";
    private static final String JOURNAL = "starter-journal";
    private static final String SCOPED = "template-scoped";
    private static final int WINDOW = 1_000;
    private static final List<Integer> TEMPLATE_WINDOWS = List.of(25, 100);

    @Override
    public String name() {
        return "sender";
    }

    @Override
    public String description() {
        return "one thread sends confirmed messages, with many in flight or one at a time";
    }

    @Override
    public List<String> peers() {
        return List.of(Results.STARTER, JOURNAL, "template", "template-25", "template-100", SCOPED, "bare");
    }

    @Override
    public List<String> loads() {
        return List.of(ASYNC, SYNC);
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.printf("One %s queue, %,d-byte persistent messages%n", options.queueType(), options.bodySize());
        byte[] body = new byte[options.bodySize()];
        try (Client client = new Client(rabbit.amqpPort(), vhost);
                var starter = app(rabbit, vhost).start();
                var journaled = app(rabbit, vhost)
                        .properties("secondwind.journal.enabled=true")
                        .start();
                var stock = app(rabbit, vhost)
                        .properties(
                                "secondwind.enabled=false",
                                "spring.rabbitmq.publisher-confirm-type=correlated",
                                "spring.rabbitmq.publisher-returns=true",
                                "spring.rabbitmq.cache.channel.size=200")
                        .start()) {
            client.declare(QUEUE, Map.of("x-queue-type", options.queueType()));
            MessageSender sender = starter.getBean(MessageSender.class);
            RabbitTemplate template = stock.getBean(RabbitTemplate.class);
            Map<List<String>, SendMethod> ways = new LinkedHashMap<>();
            ways.put(List.of(ASYNC, Results.STARTER), messages -> async(sender, messages, body));
            ways.put(
                    List.of(ASYNC, JOURNAL), messages -> async(journaled.getBean(MessageSender.class), messages, body));
            TEMPLATE_WINDOWS.forEach(window -> ways.put(
                    List.of(ASYNC, "template-" + window), messages -> correlated(template, messages, body, window)));
            ways.put(
                    List.of(ASYNC, SCOPED),
                    messages -> template.invoke(scoped -> correlated(scoped, messages, body, WINDOW)));
            ways.put(List.of(ASYNC, "bare"), messages -> client.call(channel -> bare(channel, messages, body, WINDOW)));
            ways.put(
                    List.of(SYNC, Results.STARTER),
                    messages -> IntStream.range(0, messages).forEach(i -> sender.send("", QUEUE, body)));
            ways.put(List.of(SYNC, "template"), messages -> correlated(template, messages, body, 1));
            ways.put(
                    List.of(SYNC, SCOPED),
                    messages -> template.invoke(scoped -> correlated(scoped, messages, body, 1)));
            ways.put(List.of(SYNC, "bare"), messages -> client.call(channel -> bare(channel, messages, body, 1)));

            Race race = new Race(options);
            ways.forEach((key, way) -> {
                if (options.includes(key.get(0), key.get(1))) {
                    race.enter(key.get(0), key.get(1), messages -> timed(client, way, messages));
                }
            });
            Results results = race.run();
            Assert.state(journaled.getBean(StreamJournal.class).dropped() == 0, "The journal dropped events");
            results.printTable(ASYNC, "Many in flight");
            results.printTarget(ASYNC, 3, "template-25", "template-100");
            results.printTarget(ASYNC, 3, SCOPED);
            results.printTable(SYNC, "One at a time");
            results.printTarget(SYNC, 1, "template");
            results.printTarget(SYNC, 1, SCOPED);
        }
    }

    private static App app(Rabbit rabbit, String vhost) {
        // The client's meters are there only because Actuator is on this class path.
        return new App(rabbit.amqpPort(), vhost)
                .properties("spring.autoconfigure.exclude=" + RabbitMetricsAutoConfiguration.class.getName());
    }

    private static Duration timed(Client client, SendMethod way, int messages) throws Exception {
        long start = System.nanoTime();
        way.send(messages);
        Duration time = Duration.ofNanos(System.nanoTime() - start);
        int stored = client.call(channel -> channel.queuePurge(QUEUE)).getMessageCount();
        Assert.state(stored == messages, "Sent %d messages, and the queue had %d".formatted(messages, stored));
        return time;
    }

    private static void async(MessageSender sender, int messages, byte[] body) {
        List<CompletableFuture<String>> sends = IntStream.range(0, messages)
                .mapToObj(i -> sender.sendAsync("", QUEUE, body))
                .toList();
        sends.forEach(CompletableFuture::join);
    }

    private static boolean correlated(RabbitOperations template, int messages, byte[] body, int window) {
        Deque<CorrelationData> unconfirmed = new ArrayDeque<>();
        for (int sent = 1; sent <= messages; sent++) {
            CorrelationData correlation = new CorrelationData();
            template.convertAndSend("", QUEUE, body, correlation);
            unconfirmed.add(correlation);
            while (unconfirmed.size() >= (sent == messages ? 1 : window)) {
                CorrelationData oldest = unconfirmed.remove();
                Assert.state(oldest.getFuture().join().ack() && oldest.getReturned() == null, "A send was refused");
            }
        }
        return true;
    }

    private static boolean bare(Channel channel, int messages, byte[] body, int window) throws Exception {
        Semaphore room = new Semaphore(window);
        AtomicLong confirmed = new AtomicLong();
        channel.confirmSelect();
        // One queue confirms in order.
        channel.addConfirmListener(
                (tag, multiple) -> room.release((int) (tag - confirmed.getAndSet(tag))),
                (tag, multiple) -> room.release(window));
        BasicProperties properties = Client.persistent().build();
        for (int sent = 0; sent < messages; sent++) {
            room.acquire();
            channel.basicPublish("", QUEUE, true, properties, body);
        }
        channel.waitForConfirmsOrDie(60_000);
        return true;
    }
}
