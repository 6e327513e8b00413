package dev.secondwind.listeners;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import dev.secondwind.FailurePolicy;
import dev.secondwind.support.Logs;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import reactor.core.publisher.Mono;

/** Application code that does what it should not. */
class UnrulyListenerTest extends ListenerTest {

    @SuppressWarnings({"serial", "NullAway", "InfiniteRecursion", "UnsynchronizedOverridesSynchronized"})
    static final class Broken extends RuntimeException {
        private final String how;

        Broken(String how) {
            this.how = how;
        }

        @Override
        public String getMessage() {
            return how.equals("recursing") ? "in " + this : how;
        }

        @Override
        public StackTraceElement[] getStackTrace() {
            return how.equals("no stack") ? null : super.getStackTrace();
        }
    }

    class Unruly {
        @RabbitListener(queues = "${test.queue}")
        void on(String text) {
            calls.add(text);
            if (text.equals("interrupted")) {
                Thread.currentThread().interrupt();
            } else if (!text.equals("fine")) {
                throw new Broken(text);
            }
        }
    }

    /** Prints each error, as a tracer does. */
    static class Printing implements ObservationHandler<Observation.Context> {
        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            if (context.getError() != null) {
                context.getError().printStackTrace(new PrintWriter(Writer.nullWriter()));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void theConsumerOutlivesAnInterruptAndExceptionsThatCannotBeRead(String type) {
        start(application(
                        "spring.rabbitmq.listener.type=" + type,
                        "spring.rabbitmq.listener." + type + ".observation-enabled=true")
                .beans(new Unruly(), new Printing()));

        publish("interrupted", "recursing", "no stack");
        assertThat(awaitAlerts(2)).extracting(DeadLetter::exception).containsOnly(Broken.class.getName());
        publish("fine");

        await().until(() -> calls.contains("fine"));
        assertThat(calls).containsOnlyOnce("interrupted").hasSize(8);
        assertSettled(2);
    }

    private final Semaphore hang = new Semaphore(0);

    /** A suspend function reaches Spring as such a Mono: it runs on the consumer's thread until it first suspends. */
    class Blocking {
        @RabbitListener(queues = "${test.queue}")
        Mono<Void> on(String text) {
            return Mono.fromRunnable(hang::acquireUninterruptibly).then(Mono.never());
        }
    }

    @Test
    void aResultThatFailsAfterItsTimeoutLogsNoContent() {
        String secret = unique("secret");
        start(new Blocking(), "secondwind.defaults.timeout=100ms", "secondwind.defaults.delays=none");

        publish(secret);
        assertThat(awaitAlert().exception()).isEqualTo(TimeoutException.class.getName());
        hang.release();

        await().until(() -> logs.lines("does not count").size() == 2
                || !Logs.mentioning(secret).lines().isEmpty());
        assertThat(Logs.mentioning(secret).lines()).isEmpty();
        assertSettled(1);
    }

    class Hanging {
        @RabbitListener(queues = "${test.queue}.plain")
        void plain(String text) {
            hang.acquireUninterruptibly();
        }

        @RabbitListener(queues = {"${test.queue}", "${test.queue}.async"})
        CompletableFuture<Void> async(String text) {
            return new CompletableFuture<>();
        }
    }

    @Test
    void aPolicyThatHangsOverATimeoutHoldsUpNoOtherTimeout() {
        client.declare(queue + ".plain");
        client.declare(queue + ".async");
        FailurePolicy slow = (message, attempt, failure) -> {
            if (note(message).equals("slow")) {
                hang.acquireUninterruptibly();
            }
            return null;
        };
        start(application("secondwind.defaults.timeout=100ms", "secondwind.defaults.delays=none")
                .beans(new Hanging(), slow));
        closeAfter(() -> hang.release(10));

        client.publish(queue + ".plain", "slow");
        client.publish(queue + ".async", "slow");
        awaitCalls(2);
        publish("other");

        assertThat(awaitAlert().queue()).isEqualTo(queue);
    }
}
