package dev.secondwind.listeners;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import dev.secondwind.rig.Unchecked;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

class ManualAckTest extends ListenerTest {

    class Listener {
        @RabbitListener(queues = "${test.queue}", ackMode = "MANUAL")
        void on(Message message, Channel channel) throws IOException {
            long tag = message.getMessageProperties().getDeliveryTag();
            for (String step : List.of(note(message).split("-", -1))) {
                switch (step) {
                    case "ack" -> channel.basicAck(tag, false);
                    case "nack" -> channel.basicNack(tag, false, true);
                    case "reject" -> channel.basicReject(tag, false);
                    case "later" ->
                        CompletableFuture.delayedExecutor(30, MILLISECONDS)
                                .execute(() -> Unchecked.run(() -> channel.basicNack(tag, false, true)));
                    case "fetch" ->
                        channel.basicAck(
                                channel.basicGet(queue + "-side", false)
                                        .getEnvelope()
                                        .getDeliveryTag(),
                                false);
                    default -> throw new IOException("thrown");
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aNackIsAFailedAttemptAndNoMessageIsSettledTwice(String container) {
        start(new Listener(), "spring.rabbitmq.listener.type=" + container);

        publish("throw", "ack-throw", "nack-throw", "nack", "reject", "reject-throw", "later", "ack-ack", "ack");

        Map<String, String> parked = awaitAlerts(6).stream()
                .collect(Collectors.toMap(
                        letter -> text(letter.message()),
                        letter -> letter.reason() + letter.history().size()));
        assertThat(parked)
                .isEqualTo(Map.of(
                        "throw",
                        "exhausted3",
                        "nack-throw",
                        "exhausted3",
                        "nack",
                        "exhausted3",
                        "later",
                        "exhausted3",
                        "reject",
                        "rejected1",
                        "reject-throw",
                        "rejected1"));
        assertThat(alerts)
                .filteredOn(letter -> text(letter.message()).endsWith("throw"))
                .allSatisfy(letter -> assertThat(letter.stackTrace()).contains("IOException: thrown"));
        assertThat(calls).doesNotHaveDuplicates().hasSize(4 * 3 + 5);
        assertSettled(6);
    }

    @Test
    void aListenerCanFetchAndAckOtherMessagesOnItsChannel() {
        client.declare(queue + "-side");
        client.publish(queue + "-side", "side");
        start(new Listener());

        publish("fetch-ack", "reject");

        awaitAlert();
        assertSettled(1);
    }
}
