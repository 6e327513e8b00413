package dev.secondwind.send;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.MessageSender;
import dev.secondwind.SendException;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Cluster;
import dev.secondwind.rig.Waiting;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class FailoverTest {

    @Test
    void sendsGoOnThroughAnotherNodeWhenTheirsIsKilledAndStayThere() {
        Optional<Cluster> started = Cluster.start(2);
        assumeTrue(started.isPresent(), "a cluster needs an installed RabbitMQ");
        try (Cluster cluster = started.get();
                Client survivor = new Client(cluster.amqpPort(1), "/");
                var context = new App(cluster.amqpPort(0), "/")
                        .properties("spring.rabbitmq.addresses=" + cluster.addresses(), "secondwind.sender.timeout=20s")
                        .start()) {
            // A classic queue lives on the node that declares it, and needs no majority.
            survivor.declare("orders", Map.of("x-queue-type", "classic"));
            MessageSender sender = context.getBean(MessageSender.class);
            List<String> confirmed = new CopyOnWriteArrayList<>();
            Waiting.await("the first node to know the queue")
                    .ignoreException(SendException.class)
                    .until(() -> confirmed.add(sender.send("", "orders", "first")));
            Waiting.await("the sender on the first node")
                    .until(() -> senderNodes(cluster).equals(List.of(Cluster.nodeName(0))));

            AtomicBoolean killed = new AtomicBoolean();
            CompletableFuture<Void> sending = CompletableFuture.runAsync(
                    () -> {
                        for (int after = 0; after < 20; after += killed.get() ? 1 : 0) {
                            confirmed.add(sender.send("", "orders", "order"));
                        }
                    },
                    work -> new Thread(work).start());
            Waiting.await("sends under way").until(() -> confirmed.size() > 20 || sending.isDone());
            cluster.kill(0);
            killed.set(true);
            sending.join();

            cluster.restart(0);
            confirmed.add(sender.send("", "orders", "last"));
            Waiting.await("the sender on the second node alone")
                    .ignoreExceptions()
                    .until(() -> senderNodes(cluster).equals(List.of(Cluster.nodeName(1))));
            Set<String> stored = survivor.call(channel -> {
                Set<String> ids = new HashSet<>();
                for (GetResponse next; (next = channel.basicGet("orders", true)) != null; ) {
                    ids.add(next.getProps().getMessageId());
                }
                return ids;
            });
            assertThat(stored).isEqualTo(Set.copyOf(confirmed));

            anAlarmIsNamedAndPasses(cluster);
        }
    }

    /** Here, as an alarm on the shared broker would stop every other test. */
    private static void anAlarmIsNamedAndPasses(Cluster cluster) {
        try (var context = new App(cluster.amqpPort(1), "/")
                .properties("secondwind.sender.timeout=1s")
                .start()) {
            MessageSender sender = context.getBean(MessageSender.class);
            Supplier<String> outcome = () -> sender.sendAsync("", "orders", "x")
                    .handle((id, failure) -> failure == null ? "confirmed" : failure.getMessage())
                    .join();
            cluster.ctl(1, "set_vm_memory_high_watermark", "absolute", "1MB");
            Waiting.await("a refusal")
                    .until(outcome::get, text -> text.contains("was not sent: the broker blocks publishers"));
            cluster.ctl(1, "set_vm_memory_high_watermark", "0.6");
            Waiting.await("a confirm").until(outcome::get, "confirmed"::equals);
        }
    }

    private static List<String> senderNodes(Cluster cluster) {
        return cluster.management(1).connections("/").stream()
                .filter(connection ->
                        connection.path("user_provided_name").asString("").startsWith("secondwind-sender"))
                .map(connection -> connection.path("node").asString())
                .toList();
    }
}
