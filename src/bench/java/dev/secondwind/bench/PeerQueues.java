package dev.secondwind.bench;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Waiting;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** One peer's queue and delay queue, and the timed and verified draining of the first into the second. */
record PeerQueues(int port, String vhost, Client client, Options options, String queue, DeliveryCounter counter) {

    /** Long enough that no retry returns during a measurement. */
    private static final String DELAY = "1h";

    private static final BasicProperties PROPERTIES =
            Client.persistent().contentType("application/octet-stream").build();

    String delayQueue() {
        return queue + (options.parking() ? ".dlq" : ".retry." + DELAY);
    }

    /** Switches the starter on, so that it sends failures to {@link #delayQueue}. */
    String[] starterProperties() {
        return new String[] {
            "secondwind.enabled=true", "secondwind.defaults.delays=" + (options.parking() ? "none" : DELAY)
        };
    }

    void declareQueue(Map<String, ?> arguments) {
        Map<String, Object> all = new HashMap<>(arguments);
        all.put("x-queue-type", options.queueType());
        client.declare(queue, all);
    }

    /** As safe a delay queue as the starter declares for itself. */
    /** Only the starter sends alerts through it. Its clock runs until it has taken them all. */
    private String errorQueue() {
        return queue + ".retry.error";
    }

    void declareDelayQueue() {
        if (options.parking()) {
            Stream.of(delayQueue(), errorQueue())
                    .forEach(name -> client.declare(name, Map.of("x-delivery-limit", Integer.MAX_VALUE)));
            return;
        }
        client.declare(
                delayQueue(),
                Map.of(
                        "x-message-ttl",
                        Duration.ofHours(1).toMillis(),
                        "x-dead-letter-exchange",
                        "",
                        "x-dead-letter-routing-key",
                        queue,
                        "x-dead-letter-strategy",
                        "at-least-once",
                        "x-overflow",
                        "reject-publish",
                        "x-delivery-limit",
                        Integer.MAX_VALUE));
    }

    /** Times from the first delivery until every delivery is settled and every copy is in the delay queue. */
    Duration drain(Worker worker, Load load, int messages) throws Exception {
        return drain(worker, load, messages, 1);
    }

    Duration drain(Worker worker, Load load, int messages, int callsPerFailure) throws Exception {
        int failures = load.failures(messages);
        client.publish("", queue, messages, index -> PROPERTIES, index -> load.body(index, options.bodySize()));
        counter.expect(messages);

        worker.start(messages);
        counter.awaitSettled();
        Waiting.await(failures + " copies in " + delayQueue())
                .pollInterval(Duration.ofMillis(2))
                .until(() -> client.depth(delayQueue()) >= failures
                        && (!options.parking() || client.depth(errorQueue()) == 0));
        Duration time = Duration.ofNanos(System.nanoTime() - counter.firstDeliveryNanos());

        worker.stop();
        Waiting.await("the consumers to leave " + queue).until(() -> client.consumers(queue) == 0);
        verify("listener calls", messages + failures * (callsPerFailure - 1), counter.calls());
        verify("messages left", 0, client.depth(queue));
        verify(
                "copies",
                failures,
                client.call(channel -> channel.queuePurge(delayQueue())).getMessageCount());
        return time;
    }

    private void verify(String what, int expected, int actual) {
        if (actual != expected) {
            throw new IllegalStateException(
                    "%s: expected %d %s, but counted %d".formatted(queue, expected, what, actual));
        }
    }
}
