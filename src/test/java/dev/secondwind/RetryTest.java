package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import dev.secondwind.support.BrokerTest;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

/** The main path, on both kinds of container. */
class RetryTest extends BrokerTest {

    static class Listener {
        final List<String> calls = new CopyOnWriteArrayList<>();
        final List<Long> times = new CopyOnWriteArrayList<>();

        @RabbitListener(queues = "${test.queue}")
        void on(
                String text,
                @org.springframework.messaging.handler.annotation.Header(SecondWindHeaders.ATTEMPT) int attempt) {
            calls.add(text + attempt);
            if (text.equals("poison")) {
                times.add(System.currentTimeMillis());
            }
            if (text.equals("poison") || (text.equals("flaky") && attempt < 2)) {
                throw new IllegalStateException("no luck with " + text);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aFailingMessageIsRetriedOnScheduleThenParkedAndReported(String type) {
        Listener listener = new Listener();
        List<DeadLetter> alerts = new CopyOnWriteArrayList<>();
        client.declare(queue);
        var context = app(
                        "spring.rabbitmq.listener.type=" + type,
                        "spring.application.name=shop",
                        "secondwind.defaults.delays=300ms,600ms")
                .beans(listener, (DeadLetterHandler) alerts::add)
                .start();

        Stream.of("poison", "flaky", "fine").forEach(text -> client.publish(queue, text));

        await().until(() -> !alerts.isEmpty() && listener.calls.contains("flaky2"));
        assertThat(listener.calls)
                .containsExactlyInAnyOrder("poison1", "flaky1", "fine1", "poison2", "flaky2", "poison3");
        assertThat(listener.times.get(1) - listener.times.get(0)).isGreaterThanOrEqualTo(299);
        assertThat(listener.times.get(2) - listener.times.get(1)).isGreaterThanOrEqualTo(599);
        DeadLetter alert = alerts.get(0);
        assertThat(alert.body()).asString(UTF_8).isEqualTo("poison");
        assertThat(List.of(alert.queue(), alert.reason(), alert.application(), alert.exception()))
                .containsExactly(queue, "exhausted", "shop", "java.lang.IllegalStateException");
        assertThat(alert.history()).extracting(FailedAttempt::attempt).containsExactly(1, 2, 3);
        GetResponse parked = client.take(dlq);
        assertThat(Client.header(parked, "x-exception-message")).isEqualTo("no luck with poison");
        assertThat(Client.header(parked, "x-exception-stacktrace")).contains("RetryTest$Listener.on");
        context.close();
        assertThat(Stream.of(queue, dlq, queue + ".retry.error").map(client::depth))
                .containsOnly(0);
    }
}
