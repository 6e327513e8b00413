package dev.secondwind.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Link;
import dev.secondwind.support.BrokerTest;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.search.RequiredSearch;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.context.ConfigurableApplicationContext;

class MetersTest extends BrokerTest {

    private MeterRegistry registry;

    private ConfigurableApplicationContext start(App app) {
        client.declare(queue);
        var context = app.properties("secondwind.defaults.delays=100ms")
                .listener(queue, message -> {
                    String text = new String(message.getBody(), UTF_8);
                    int attempt = message.getMessageProperties().getHeader(SecondWindHeaders.ATTEMPT);
                    if (text.equals("poison") || (text.equals("flaky") && attempt == 1)) {
                        throw new IllegalStateException(text);
                    }
                })
                .start();
        registry = context.getBean(MeterRegistry.class);
        return context;
    }

    private RequiredSearch meter(String name, String... tags) {
        return registry.get("secondwind." + name)
                .tags("vhost", vhost, "queue", queue)
                .tags(tags);
    }

    @Test
    void theWindowIsThatOfTheConsumersAndZeroWithNone() {
        var context = start(app("spring.rabbitmq.listener.simple.prefetch=7"));

        IntStream.range(0, 50).forEach(i -> client.publish(queue, "fine"));

        await().until(() -> meter("window").gauge().value() == 7);
        context.getBean(RabbitListenerEndpointRegistry.class).stop();
        await().until(() -> meter("window").gauge().value() == 0);
    }

    @Test
    void attemptsOutcomesLatenessAndDepthsAreCountedUnderTheNamesThatTheRulesUse() throws IOException {
        var context = start(app("management.prometheus.metrics.export.enabled=true"));
        assertThat(meter("outcomes", "reason", "exhausted").counter().count()).isZero();

        Stream.of("fine", "flaky", "poison").forEach(text -> client.publish(queue, text));

        await().untilAsserted(() -> {
            assertThat(Stream.of("succeeded", "recovered", "retried", "discarded")
                            .map(outcome -> meter("outcomes", "outcome", outcome)
                                    .counter()
                                    .count()))
                    .containsExactly(1.0, 1.0, 2.0, 0.0);
            assertThat(meter("outcomes", "outcome", "parked", "reason", "exhausted")
                            .counter()
                            .count())
                    .isOne();
        });
        assertThat(meter("attempts", "result", "success").timer().count()).isEqualTo(2);
        assertThat(meter("attempts", "result", "failure").timer().count()).isEqualTo(3);
        assertThat(meter("failures", "exception", "java.lang.IllegalStateException")
                        .counter()
                        .count())
                .isEqualTo(3);
        assertThat(meter("lateness").timer().count()).isEqualTo(2);
        await().until(() -> meter("depth", "role", "dlq", "name", dlq).gauge().value() == 1);
        await().until(() -> meter("depth", "role", "delay").gauge().value() == 0);

        List<String> used = Pattern.compile("secondwind_\\w+")
                .matcher(Files.readString(Path.of("docs/prometheus-rules.yml")))
                .results()
                .map(name -> "\n" + name.group())
                .toList();
        assertThat(used).isNotEmpty();
        assertThat(context.getBean(PrometheusMeterRegistry.class).scrape()).contains(used);
    }

    @Test
    void deliveriesCountAsHeldWhileTheirCopiesAreRefused() {
        String user = newUser(".*", ".*", ".*");
        start(app("spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user));
        management.permit(vhost, user, ".*", "^$", ".*");

        Stream.of("poison", "flaky", "fine").forEach(text -> client.publish(queue, text));
        await().until(() -> meter("held").gauge().value() == 2
                && registry.get("secondwind.blocked").gauge().value() == 1);

        management.permit(vhost, user, ".*", ".*", ".*");
        client.awaitDepth(dlq, 1);
        await().until(() -> meter("held").gauge().value() == 0
                && registry.get("secondwind.blocked").gauge().value() == 0);
    }

    @Test
    void aScrapeDoesNotHangOnABrokerThatDoesNotAnswer() {
        Link link = link();
        start(app().through(link));
        await().until(() -> meter("depth", "role", "main").gauge().value() == 0);

        link.stall();
        closeAfter(link::restore);
        await().until(() -> Double.isNaN(meter("depth", "role", "main").gauge().value()));

        link.restore();
        await().until(() -> meter("depth", "role", "main").gauge().value() == 0);
    }
}
