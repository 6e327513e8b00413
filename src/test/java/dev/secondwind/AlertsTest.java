package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.springframework.util.Assert;

/** The error queue, its handlers, and what the log says about failures. */
class AlertsTest extends FailureTest {

    @Test
    void aDeadLetterSaysWhatFailedWhereAndWhen() {
        Instant before = Instant.now().minusSeconds(1);
        var context = listen(Calls.failing(), "spring.application.name=shop");

        publish(Client.persistent().messageId("id").headers(Map.of("tenant", "north")), "m");

        DeadLetter alert = awaitAlert(1);
        assertThat(alert.properties().getMessageId()).isEqualTo("id");
        assertThat(alert.properties().getHeaders()).containsEntry("tenant", "north");
        assertThat(alert.host()).isNotBlank();
        assertThat(alert.failedAt()).isBetween(before, Instant.now());
        assertThat(alert.history()).extracting(FailedAttempt::at).hasSize(3).isSorted();
        assertThat(alert.history())
                .extracting(attempt ->
                        List.of(attempt.application(), attempt.host(), attempt.exception(), attempt.message()))
                .containsOnly(List.of("shop", alert.host(), "java.lang.IllegalStateException", "no luck"));
        assertAllAcked(context, errorQueue);
        client.awaitDepth(dlq, 1);
    }

    @Test
    void aHandlerThatThrowsIsCalledAgainAfterAPauseAndHoldsUpNoOther() {
        List<Long> times = new CopyOnWriteArrayList<>();
        DeadLetterHandler flaky = letter -> {
            if (Calls.text(letter.message()).equals("hard")) {
                times.add(System.nanoTime());
                Assert.state(times.size() > 2, "the pager is down");
            }
        };
        client.declare(queue);
        var context = retrying("secondwind.defaults.delays=none")
                .bean("pager", flaky)
                .listener(queue, Calls.failing())
                .start();

        client.publish(queue, "hard");
        client.publish(queue, "easy");

        await().until(() -> times.size() == 3);
        assertThat(Duration.ofNanos(times.get(2) - times.get(0))).isGreaterThanOrEqualTo(Duration.ofSeconds(3));
        assertThat(alerts).extracting(alert -> Calls.text(alert.message())).containsExactly("hard", "easy");
        logs.await("'pager' failed", "the pager is down");
        assertAllAcked(context, errorQueue);
        client.awaitDepth(dlq, 2);
    }

    @Test
    void anAlertThatNoHandlerFinishedGoesToTheNextInstance() {
        client.declare(queue);
        DeadLetterHandler broken = letter -> {
            throw new NoClassDefFoundError("Pager");
        };
        var first = app("secondwind.defaults.delays=none")
                .beans(broken)
                .listener(queue, Calls.failing())
                .start();
        client.publish(queue, "m");
        logs.await("handler", "NoClassDefFoundError");
        first.close();

        listen(Calls.succeeding());

        assertThat(awaitAlert(1).body()).asString(UTF_8).isEqualTo("m");
    }

    @Test
    void theBrokersReasonSurvivesAFailedHandler() {
        String group = queue + ".billing";
        DeadLetterHandler flaky = letter -> {
            alerts.add(letter);
            Assert.state(alerts.size() > 1, "not yet");
        };
        app("secondwind.consumers.billing.topic=" + queue, "spring.rabbitmq.listener.simple.auto-startup=false")
                .beans(flaky)
                .listener(group, Calls.succeeding())
                .start();

        client.publish(queue, "key", Client.persistent().expiration("1").build(), new byte[1]);

        awaitAlert(2);
        assertThat(alerts)
                .extracting(alert -> alert.reason() + " " + alert.properties().getReceivedRoutingKey())
                .containsOnly("broker:expired key");
    }

    @Test
    void retriesAndAlertsGoOnAfterTheContextIsStoppedAndStarted() {
        var context = listen(Calls.failing());

        context.stop();
        context.start();
        client.publish(queue, "m");

        assertThat(awaitAlert(1).history()).hasSize(3);
    }

    @Test
    void aStormIsSummarisedAndNoBodyIsLogged() {
        client.declare(queue);
        app("secondwind.defaults.delays=none").listener(queue, Calls.failing()).start();

        client.publish("", queue, 500, i -> Client.persistent().build(), i -> "secret".getBytes(UTF_8));

        client.awaitDepth(dlq, 500);
        logs.await("more failures with java.lang.IllegalStateException");
        logs.await("Dead letter", "exhausted", "no luck");
        assertThat(logs.lines("\tat ")).hasSize(1);
        assertThat(logs.lines()).hasSizeLessThan(60);
        assertThat(logs.lines("secret")).isEmpty();
    }
}
