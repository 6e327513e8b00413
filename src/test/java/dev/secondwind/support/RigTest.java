package dev.secondwind.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

class RigTest extends BrokerTest {

    static class Listener {
        final List<String> received = new CopyOnWriteArrayList<>();

        @RabbitListener(queues = "${test.queue}")
        void on(String text) {
            received.add(text);
        }
    }

    @Test
    void aRealShovelMovesAMessage() {
        client.declare(queue);
        client.declare(dlq);
        client.publish(dlq, "parked");

        management.moveMessages(vhost, dlq, queue);

        assertThat(Client.text(client.take(queue))).isEqualTo("parked");
        await().until(() -> !management.isMoving(vhost));
        assertThat(client.depth(dlq)).isZero();
    }

    @Test
    void theLinkCutsRefusesAndComesBack() {
        Link link = link();
        Client linked = closeAfter(new Client(link.port(), vhost));

        link.refuse();
        link.cut();

        await().until(() -> !linked.connection().isOpen());
        assertThatThrownBy(() -> new Client(link.port(), vhost)).hasCauseInstanceOf(IOException.class);
        link.restore();
        assertThat(closeAfter(new Client(link.port(), vhost)).exists(queue)).isFalse();
    }

    @Test
    void aStalledLinkHoldsRepliesUntilItIsRestored() throws Exception {
        Link link = link();
        var channel = closeAfter(new Client(link.port(), vhost)).connection().createChannel();
        client.declare(queue);
        channel.confirmSelect();
        CompletableFuture<Long> confirmed = new CompletableFuture<>();
        channel.addConfirmListener((tag, multiple) -> confirmed.complete(tag), (tag, multiple) -> {});

        link.stallReplies();
        channel.basicPublish("", queue, null, new byte[0]);

        client.awaitDepth(queue, 1);
        assertThat(confirmed).isNotDone();
        link.restore();
        await().until(confirmed::isDone);
    }

    @Test
    void anApplicationRunsItsListenersAndItsLogIsCaptured() {
        client.declare(queue);
        Listener listener = new Listener();
        String other = unique("other");
        client.declare(other);
        app().beans(listener)
                .listener(
                        other, message -> LoggerFactory.getLogger(RigTest.class).info("Heard beside {}", queue))
                .start();

        client.publish(queue, "hello");
        client.publish(other, "hello");

        await().untilAsserted(() -> assertThat(listener.received).containsExactly("hello"));
        assertThat(logs.await("Heard").message()).isEqualTo("Heard beside " + queue);
    }

    @Test
    void theCommandLineReachesThisNode() {
        assertThat(rabbit.ctl("list_vhosts")).contains(vhost);
    }
}
