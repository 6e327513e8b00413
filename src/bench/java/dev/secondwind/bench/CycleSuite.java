package dev.secondwind.bench;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Channel;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.springframework.amqp.core.Message;

final class CycleSuite implements Suite {

    private static final int RATE = 5_000;
    private static final int BURST = 25;
    private static final int SECONDS = 5;
    private static final Duration DELAY = Duration.ofSeconds(1);
    private static final int TARGET_MILLIS = 50;

    /** One round's times, by the number in each body. */
    private static final class Round {
        final long[] failedAt = new long[RATE * SECONDS];
        final long[] lateness = new long[RATE * SECONDS];
        final CountDownLatch unfinished = new CountDownLatch(RATE * SECONDS);
    }

    private volatile Round round = new Round();

    @Override
    public String name() {
        return "cycle";
    }

    @Override
    public String description() {
        return "%,d messages a second each fail once, wait a second, return and succeed".formatted(RATE);
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.println(options.settings());
        try (Client client = new Client(rabbit.amqpPort(), vhost)) {
            PeerQueues queues =
                    new PeerQueues(rabbit.amqpPort(), vhost, client, options, Results.STARTER, new DeliveryCounter());
            queues.declareQueue(Map.of());
            try (var application = BootWorker.app(queues, options.consumers())
                            .properties("secondwind.enabled=true", "secondwind.defaults.delays=" + DELAY)
                            .listener(queues.queue(), this::handle)
                            .start();
                    Channel out = client.connection().createChannel()) {
                out.confirmSelect();
                System.out.printf(
                        "%n| Round | Cycles/s | Lateness p50 | p99 | max |%n| --- | ---: | ---: | ---: | ---: |%n");
                List<Double> p99s = new ArrayList<>();
                for (int number = 1 - options.warmUps(); number <= options.rounds(); number++) {
                    double rate = runRound(out, queues);
                    long[] sorted = LongStream.of(round.lateness).sorted().toArray();
                    if (sorted[0] < -1_000_000) {
                        throw new IllegalStateException("A retry came %.1f ms early".formatted(-sorted[0] / 1e6));
                    }
                    if (number > 0) {
                        p99s.add(sorted[sorted.length * 99 / 100] / 1e6);
                        System.out.printf(
                                "| %d | %,.0f | %.0f ms | %.0f ms | %.0f ms |%n",
                                number,
                                rate,
                                sorted[sorted.length / 2] / 1e6,
                                p99s.get(p99s.size() - 1),
                                sorted[sorted.length - 1] / 1e6);
                    }
                }
                double median = p99s.stream().sorted().toList().get(p99s.size() / 2);
                System.out.printf(
                        "Target %s: the median round's p99 is %.0f ms, where under %d ms is asked%n",
                        median < TARGET_MILLIS ? "met" : "MISSED", median, TARGET_MILLIS);
            }
        }
    }

    /** Returns the cycles a second, from the first send to the last success, less the one delay that lies between. */
    private double runRound(Channel out, PeerQueues queues) throws Exception {
        Round current = new Round();
        round = current;
        BasicProperties properties = Client.persistent().build();
        long start = System.nanoTime();
        for (int index = 0; index < current.failedAt.length; index++) {
            if (index % BURST == 0) {
                NANOSECONDS.sleep(start + index * 1_000_000_000L / RATE - System.nanoTime());
            }
            out.basicPublish(
                    "",
                    queues.queue(),
                    properties,
                    java.nio.ByteBuffer.allocate(
                                    Math.max(Integer.BYTES, queues.options().bodySize()))
                            .putInt(index)
                            .array());
        }
        out.waitForConfirmsOrDie(60_000);
        if (!current.unfinished.await(1, TimeUnit.MINUTES)) {
            throw new IllegalStateException(current.unfinished.getCount() + " messages did not come back");
        }
        return current.failedAt.length * 1e9 / (System.nanoTime() - start - DELAY.toNanos());
    }

    private void handle(Message message) {
        Round current = round;
        int index = java.nio.ByteBuffer.wrap(message.getBody()).getInt();
        if (Objects.equals(message.getMessageProperties().getHeader(SecondWindHeaders.ATTEMPT), 1)) {
            current.failedAt[index] = System.nanoTime();
            throw new IllegalStateException("The payment gateway did not answer");
        }
        current.lateness[index] = System.nanoTime() - current.failedAt[index] - DELAY.toNanos();
        current.unfinished.countDown();
    }
}
