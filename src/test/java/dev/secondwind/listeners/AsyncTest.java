package dev.secondwind.listeners;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.SecondWindHeaders;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.listener.api.RabbitListenerErrorHandler;
import org.springframework.messaging.handler.annotation.Header;
import reactor.core.publisher.Mono;

class AsyncTest extends ListenerTest {

    class Futures {
        @RabbitListener(queues = "${test.queue}")
        @Nullable
        CompletableFuture<Void> on(String text, @Header(SecondWindHeaders.ATTEMPT) int attempt) {
            calls.add(text + attempt);
            return switch (text) {
                case "null" -> null;
                case "never" -> new CompletableFuture<>();
                default ->
                    CompletableFuture.runAsync(
                            () -> failIfPoison(text), CompletableFuture.delayedExecutor(20, MILLISECONDS));
            };
        }
    }

    class Monos {
        @RabbitListener(queues = "${test.queue}")
        Mono<Void> on(String text, @Header(SecondWindHeaders.ATTEMPT) int attempt) {
            calls.add(text + attempt);
            return Mono.delay(Duration.ofMillis(20))
                    .doOnNext(tick -> failIfPoison(text))
                    .then();
        }
    }

    @ParameterizedTest
    @CsvSource({"future,simple", "future,direct", "mono,simple", "mono,direct"})
    void aResultThatFailsLaterGetsTheAttemptsOfAPlainListener(String kind, String container) {
        start(kind.equals("future") ? new Futures() : new Monos(), "spring.rabbitmq.listener.type=" + container);

        publish("poison", "fine", "null");

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("poison");
        assertThat(calls).containsExactlyInAnyOrder("poison1", "poison2", "poison3", "fine1", "null1");
        assertSettled(1);
    }

    @Test
    void inProcessAttemptsRepeatAnAsyncCall() {
        start(new Monos(), "secondwind.defaults.in-process.attempts=2", "secondwind.defaults.in-process.back-off=10ms");

        publish("poison");

        awaitAlert();
        assertThat(calls).containsExactly("poison1", "poison1", "poison2", "poison2", "poison3", "poison3");
    }

    @Test
    void anOrderedAsyncListenerLetsNothingOvertake() {
        publish("poison", "fine");
        start(new Futures(), "secondwind.defaults.ordered=true");

        awaitCalls(4);
        assertThat(calls).containsExactly("poison1", "poison2", "poison3", "fine1");
    }

    @Test
    void aResultThatNeverComesTimesOut() {
        start(new Futures(), "secondwind.defaults.timeout=100ms");

        publish("never");

        assertThat(awaitAlert().exception()).isEqualTo(TimeoutException.class.getName());
        assertThat(calls).containsExactly("never1", "never2", "never3");
        assertSettled(1);
    }

    class Forgiving {
        @RabbitListener(queues = "${test.queue}", errorHandler = "forgive")
        CompletableFuture<Void> on(String text) {
            calls.add(text);
            return CompletableFuture.runAsync(() -> failIfPoison(text));
        }
    }

    @Test
    void theListenersOwnErrorHandlerStillHasItsSay() {
        RabbitListenerErrorHandler forgive = (amqp, channel, message, failure) -> {
            calls.add("forgiven");
            return null;
        };
        start(application().bean("forgive", forgive).beans(new Forgiving()));

        publish("poison");

        await().until(() -> calls.equals(List.of("poison", "forgiven")));
        await().until(() -> management.queue(vhost, queue).path("messages").asInt(-1) == 0);
        assertSettled(0);
    }
}
