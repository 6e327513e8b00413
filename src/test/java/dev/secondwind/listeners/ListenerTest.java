package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.support.BrokerTest;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.amqp.core.Message;
import org.springframework.context.ConfigurableApplicationContext;

/** A queue with two short delays, so three calls and then the dead-letter queue. */
abstract class ListenerTest extends BrokerTest {

    final List<String> calls = new CopyOnWriteArrayList<>();
    final List<DeadLetter> alerts = new CopyOnWriteArrayList<>();
    ConfigurableApplicationContext context;

    @BeforeEach
    void declareTheQueue() {
        client.declare(queue);
    }

    App application(String... properties) {
        return app("secondwind.defaults.delays=50ms,100ms")
                .properties(properties)
                .beans((DeadLetterHandler) alerts::add);
    }

    void start(Object listener, String... properties) {
        start(application(properties).beans(listener));
    }

    void start(App app) {
        context = app.start();
    }

    void publish(String... texts) {
        Stream.of(texts).forEach(text -> client.publish(queue, text));
    }

    static void failIfPoison(String text) {
        if (text.startsWith("poison")) {
            throw new IllegalStateException(text);
        }
    }

    static String text(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    /** Notes the call as its text and attempt, and returns the text. */
    String note(Message message) {
        calls.add(text(message) + message.getMessageProperties().getHeader(SecondWindHeaders.ATTEMPT));
        return text(message);
    }

    DeadLetter awaitAlert() {
        return awaitAlerts(1).get(0);
    }

    List<DeadLetter> awaitAlerts(int count) {
        await().until(() -> alerts.size() >= count);
        return alerts;
    }

    void awaitCalls(int count) {
        await().until(() -> calls.size() >= count);
    }

    /** Stops the application, which gives back whatever it left unacked, and counts what is where. */
    void assertSettled(int deadLetters) {
        context.close();
        await().until(() -> client.consumers(queue) == 0);
        client.awaitDepth(dlq, deadLetters);
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> name.startsWith(queue) && !name.equals(dlq) && !name.endsWith(".error"))
                .filteredOn(name -> !name.endsWith(".retry.active"))
                .allSatisfy(name -> assertThat(client.depth(name)).as(name).isZero());
    }
}
