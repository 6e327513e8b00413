package dev.secondwind.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.Retries;
import dev.secondwind.Verdict;
import dev.secondwind.support.BrokerTest;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

class FastRetriesTest extends BrokerTest {

    static class Annotated {
        @RabbitListener(queues = "${test.queue}")
        @Retries(delays = "1h, 2h")
        void on(String text) {
            throw text.equals("later") ? Verdict.retryAfter(Duration.ofDays(1), text) : new IllegalStateException(text);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "exponential.initial=1h exponential.retries=2",
                "delays=1h,2h ordered=true",
                "delays-on[0].exception=java.lang.IllegalStateException delays-on[0].delays=1d,2d",
                "delays=1h,2h in-process.attempts=2 in-process.back-off=1m",
                "delays=1h,2h breaker.enabled=true breaker.window=1 breaker.probe-interval=1h"
            })
    void aConfiguredWaitIsShortenedAndTheAttemptsStay(String keys) {
        client.declare(queue);
        FastRetries retries = app(Stream.of((keys + " queue=" + queue).split(" "))
                        .map(key -> "secondwind.consumers.one." + key)
                        .toArray(String[]::new))
                .classes(FastRetries.class)
                .listener(queue, message -> {
                    throw new IllegalStateException("no luck");
                })
                .start()
                .getBean(FastRetries.class);

        client.publish(queue, "poison");

        assertThat(retries.awaitDeadLetter(queue).history()).hasSize(3);
    }

    @Test
    void anAnnotationsAndAVerdictsDelaysAreShortenedAndEachLetterIsClaimedOnce() {
        client.declare(queue);
        FastRetries retries = app("secondwind.defaults.shorten-delays-to=20ms")
                .classes(FastRetries.class, Annotated.class)
                .start()
                .getBean(FastRetries.class);

        Stream.of("poison", "later").forEach(text -> client.publish(queue, text));

        assertThat(retries.awaitDeadLetter(
                                queue, letter -> letter.exceptionMessage().equals("poison"), Duration.ofSeconds(45))
                        .history())
                .hasSize(3);
        assertThat(retries.awaitDeadLetter(queue).body()).asString(UTF_8).isEqualTo("later");
        assertThat(client.exists(queue + ".retry.20ms")).isTrue();
        assertThatThrownBy(() -> retries.awaitDeadLetter(queue, letter -> true, Duration.ofMillis(50)))
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining("from '%s' within 50ms", queue);
    }
}
