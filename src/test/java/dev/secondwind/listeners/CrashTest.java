package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.NoOpMetricsCollector;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.support.Logs;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.boot.rabbitmq.autoconfigure.ConnectionFactoryCustomizer;
import org.springframework.boot.rabbitmq.autoconfigure.metrics.RabbitMetricsAutoConfiguration;

/** A consumer that dies with messages in hand. */
class CrashTest extends ListenerTest {

    /** Runs in a JVM of its own, which the poison halts. It must not touch the test classes, which would start a broker. */
    static final class Victim {
        public static void main(String[] args) {
            String queue = args[2];
            new App(Integer.parseInt(args[0]), args[1])
                    .properties(
                            "spring.main.register-shutdown-hook=true",
                            "spring.rabbitmq.listener.simple.concurrency=" + args[3])
                    .beans(new RestartsAndPausesTest.ImpatientShutdown())
                    .listener(queue, message -> {
                        String text = new String(message.getBody(), UTF_8);
                        if (text.equals("halt")) {
                            // Long enough for the other consumers to have their messages in hand.
                            LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
                            Runtime.getRuntime().halt(7);
                        } else if (text.equals("exit")) {
                            System.exit(7);
                        } else if (!args[3].equals("1")) {
                            LockSupport.parkNanos(Duration.ofMillis(600).toNanos());
                        }
                        Client out = new Client(Integer.parseInt(args[0]), args[1]);
                        out.publish(queue + "-handled", text);
                        out.close();
                    })
                    .start();
        }

        private Victim() {}
    }

    @ParameterizedTest
    @CsvSource({"halt,1", "halt,3", "exit,1"})
    void aMessageThatEndsTheJvmIsParkedAndItsNeighboursGetTheirTurn(String poison, String consumers) throws Exception {
        String handled = queue + "-handled";
        client.declare(handled);
        publish("before", poison, "after");
        int halts = 0;
        while (true) {
            Process victim = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-XX:TieredStopAtLevel=1",
                            "-XX:+UseSerialGC",
                            "-cp",
                            System.getProperty("java.class.path"),
                            Victim.class.getName(),
                            Integer.toString(rabbit.amqpPort()),
                            vhost,
                            queue,
                            consumers)
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start();
            closeAfter(victim::destroyForcibly);
            await().atMost(Duration.ofMinutes(2))
                    .until(() -> !victim.isAlive() || (client.exists(dlq) && client.depth(dlq) == 1));
            if (victim.isAlive()) {
                break;
            }
            assertThat(victim.exitValue()).isEqualTo(7);
            assertThat(++halts).isLessThan(consumers.equals("1") ? 10 : 16);
        }

        GetResponse parked = client.take(dlq);
        assertThat(Client.text(parked)).isEqualTo(poison);
        assertThat(Client.header(parked, "secondwind-reason")).isEqualTo("crashed");
        Set<String> seen = new HashSet<>();
        await().until(() -> seen.add(Client.text(client.take(handled))) && seen.size() == 2);
        assertThat(seen).containsExactlyInAnyOrder("before", "after");
    }

    @Test
    void whatCameBeforeARedeliveryIsAckedBeforeItsListenerIsCalled() {
        int messages = 100;
        publish(Collections.nCopies(messages, "m").toArray(String[]::new));
        client.lookAt(queue, messages, 1);
        AtomicLong acked = new AtomicLong();
        ConnectionFactoryCustomizer watching = factory -> factory.setMetricsCollector(new NoOpMetricsCollector() {
            @Override
            public void basicAck(Channel channel, long tag, boolean multiple) {
                acked.set(tag);
            }
        });
        List<Long> unackedAhead = new CopyOnWriteArrayList<>();

        start(application("spring.autoconfigure.exclude=" + RabbitMetricsAutoConfiguration.class.getName())
                .beans(watching)
                .listener(
                        queue,
                        message ->
                                unackedAhead.add(message.getMessageProperties().getDeliveryTag() - 1 - acked.get())));

        await().until(() -> unackedAhead.size() == messages);
        assertThat(unackedAhead).containsOnly(0L);
    }

    @ParameterizedTest
    @CsvSource({"20,17", "5,4"})
    void messagesNearTheBrokersDeliveryLimitAreCopiedToSafetyAndHandled(int limit, int looks) {
        String limited = unique("limited");
        client.declare(limited, Map.of("x-delivery-limit", limit));
        Stream.of("a", "b", "c").forEach(text -> client.publish(limited, text));
        client.lookAt(limited, 3, looks);
        List<Boolean> redelivered = new CopyOnWriteArrayList<>();

        start(application().listener(limited, message -> {
            redelivered.add(message.getMessageProperties().isRedelivered());
            note(message);
        }));

        awaitCalls(3);
        assertThat(calls).containsExactlyInAnyOrder("a1", "b1", "c1");
        assertThat(redelivered).containsOnly(false);
    }

    @Test
    void aMessageNearTheLimitIsCopiedWhileItWaitsBehindASlowOne() {
        publish("worn");
        client.lookAt(queue, 1, 3);
        Link link = link();
        CompletableFuture<Void> slow = new CompletableFuture<>();
        closeAfter(() -> slow.complete(null));
        try (Client holder = new Client(rabbit.amqpPort(), vhost)) {
            Unchecked.run(() -> holder.connection().createChannel().basicGet(queue, false));
            publish("slow");
            start(application("spring.rabbitmq.listener.simple.batch-size=2")
                    .through(link)
                    .listener(queue, message -> {
                        note(message);
                        slow.join();
                    }));
            awaitCalls(1);
            management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 4));
        }
        await().until(() ->
                management.queue(vhost, queue).at("/message_stats/publish").asInt() == 3);

        link.cut();
        slow.complete(null);

        await().until(() -> calls.contains("worn1"));
    }

    @Test
    void aConsumerStandsStillRatherThanUseUpTheDeliveriesOfAMessageThatItCannotCopy() {
        String limited = unique("limited");
        client.declare(limited, Map.of("x-delivery-limit", 20));
        client.publish(limited, "a");
        client.lookAt(limited, 1, 17);
        String user = newUser(".*", "^$", ".*");
        Link link = link();
        Logs about = Logs.mentioning(limited);
        start(application("spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user)
                .through(link)
                .listener(limited, this::note));
        about.await("Cannot store", "write permission");

        // As the broker's consumer timeout would.
        link.cut();

        about.await("consuming stops until its copy is stored");
        client.awaitDepth(limited, 1);
        await().until(() -> context.getBean(RabbitListenerEndpointRegistry.class).getListenerContainers().stream()
                .allMatch(container -> ((SimpleMessageListenerContainer) container).getActiveConsumerCount() == 1));
        await().during(Duration.ofSeconds(2)).until(() -> client.consumers(limited) == 0 && client.depth(limited) == 1);
        management.permit(vhost, user, ".*", ".*", ".*");
        // The copy that went on, and the original's own.
        awaitCalls(2);
        assertThat(calls).containsOnly("a1");
    }
}
