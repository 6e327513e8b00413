package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.FailurePolicy;
import dev.secondwind.Retries;
import dev.secondwind.Verdict;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Unchecked;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.EnableRetry;
import org.springframework.retry.annotation.Retryable;

class PolicyTest extends ListenerTest {

    private App failing(String... properties) {
        return application(properties).listener(queue, message -> failIfPoison(note(message)));
    }

    private List<String> delayQueues() {
        return management.queueNames(vhost).stream()
                .filter(name -> name.contains(".retry.") && !name.endsWith(".error"))
                .map(name -> name.substring(name.lastIndexOf('.') + 1))
                .toList();
    }

    @Test
    void theRocketMqPresetHasSixteenDelays() {
        start(failing("secondwind.defaults.delays=RocketMQ"));

        assertThat(delayQueues())
                .containsExactlyInAnyOrder(
                        "10s", "30s", "1m", "2m", "3m", "4m", "5m", "6m", "7m", "8m", "9m", "10m", "20m", "30m", "1h",
                        "2h");
    }

    @Test
    void anExponentialScheduleStopsGrowingAtItsMaximum() {
        String key = "secondwind.consumers.x.";
        start(failing(
                key + "queue=" + queue,
                key + "exponential.initial=20ms",
                key + "exponential.multiplier=3",
                key + "exponential.maximum=100ms",
                key + "exponential.retries=4"));

        publish("poison");

        assertThat(awaitAlert().history()).hasSize(5);
        assertThat(delayQueues()).containsExactlyInAnyOrder("20ms", "60ms", "100ms");
    }

    @ParameterizedTest
    @CsvSource({"none,1", "'0s,0s',3"})
    void noneAndZeroNeedNoDelayQueue(String delays, int expectedCalls) {
        start(failing("secondwind.defaults.delays=" + delays));

        publish("poison");

        awaitAlert();
        assertThat(calls).hasSize(expectedCalls).doesNotHaveDuplicates();
        assertThat(delayQueues()).isEmpty();
    }

    class Annotated {
        @RabbitListener(queues = "${test.queue}")
        @Retries(delays = "${own.delays}", inProcessAttempts = "2", deadLetterOn = FileNotFoundException.class)
        void on(Message message) throws IOException {
            throw note(message).equals("missing") ? new FileNotFoundException() : new IOException();
        }
    }

    @Test
    void theAnnotationWinsOverTheDefaultsAndAnEntryOverBoth() {
        start(
                new Annotated(),
                "own.delays=70ms",
                "secondwind.consumers.x.queue=" + queue,
                "secondwind.consumers.x.in-process.attempts=3",
                "secondwind.defaults.in-process.back-off=1ms");

        publish("missing", "other");

        awaitAlerts(2);
        assertThat(calls).containsExactly("missing1", "other1", "other1", "other1", "other2", "other2", "other2");
        assertThat(delayQueues()).containsExactly("70ms");
    }

    @Test
    void aBadAnnotationStopsTheStartUpAndNamesItsMethod() {
        assertThatThrownBy(() -> start(new Annotated(), "own.delays=5"))
                .hasStackTraceContaining("@Retries(Annotated.on).delays")
                .hasStackTraceContaining("has no unit");
    }

    @Test
    void exceptionRulesLookThroughTheCauses() {
        start(application(
                        "secondwind.defaults.dead-letter-on=java.io.IOException",
                        "secondwind.defaults.retry-on=java.io.FileNotFoundException, java.lang.ClassCastException",
                        "secondwind.defaults.delays-on[0].exception=java.util.concurrent.TimeoutException",
                        "secondwind.defaults.delays-on[0].delays=10ms,10ms,10ms,10ms")
                .listener(queue, message -> {
                    throw switch (note(message)) {
                        case "io" -> new IllegalStateException(new IOException());
                        case "file" -> new IllegalStateException(new FileNotFoundException());
                        case "slow" -> new IllegalStateException(new TimeoutException());
                        default -> new ClassCastException();
                    };
                }));

        publish("io", "file", "slow", "cast");

        assertThat(awaitAlerts(4))
                .extracting(letter -> text(letter.message()) + letter.history().size())
                .containsExactlyInAnyOrder("io1", "file3", "slow5", "cast3");
    }

    @Test
    void aPolicyBeanDecidesTheRestAndOneThatThrowsIsPassedOver() {
        FailurePolicy policy = (message, attempt, failure) -> switch (text(message)) {
            case "poisonDrop" -> Verdict.discard("not wanted");
            case "poisonPark" -> attempt == 2 ? Verdict.deadLetter("enough") : null;
            default -> throw new UnsupportedOperationException();
        };
        start(failing().beans(policy));

        publish("poisonDrop", "poisonPark", "poisonOther");

        assertThat(awaitAlerts(2))
                .extracting(letter -> text(letter.message()) + letter.history().size())
                .containsExactlyInAnyOrder("poisonPark2", "poisonOther3");
        assertSettled(2);
    }

    @Test
    void aListenersVerdictRetriesQuietlyParksOrDiscards() {
        start(application().listener(queue, message -> {
            String text = note(message);
            if (!calls.contains(text + 3)) {
                throw text.equals("park")
                        ? Verdict.deadLetter("no such customer")
                        : text.equals("drop") ? Verdict.discard("stale") : Verdict.retry("not yet");
            }
        }));

        publish("again", "park", "drop");

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("no such customer");
        awaitCalls(5);
        assertThat(calls).containsExactlyInAnyOrder("again1", "again2", "again3", "park1", "drop1");
        assertThat(logs.messages("not yet")).isEmpty();
        assertSettled(1);
    }

    @Test
    void retryAfterIsCountedNeverEarlyAndNeedsOnlyAFewQueues() {
        Map<String, List<Long>> times = new ConcurrentHashMap<>();
        start(application("secondwind.defaults.delays=1h").listener(queue, message -> {
            times.computeIfAbsent(note(message), key -> new CopyOnWriteArrayList<>())
                    .add(System.currentTimeMillis());
            throw Verdict.retryAfter(Duration.ofMillis(Long.parseLong(text(message))), "busy");
        }));

        publish("2300", "1100", "700", "130", "1");

        assertThat(awaitAlerts(5))
                .allSatisfy(letter -> assertThat(letter.history()).hasSize(2));
        times.forEach((delay, at) -> assertThat(at.get(1) - at.get(0)).isGreaterThanOrEqualTo(Long.parseLong(delay)));
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> name.contains(".hop."))
                .containsExactlyInAnyOrder(queue + ".hop.1s", queue + ".hop.250ms");
    }

    @Test
    void workThatIsTooOldIsParkedAsExpiredAndAReplayGivesItANewLife() {
        start(failing("secondwind.defaults.max-age=1m", "secondwind.defaults.delays=50ms,2m"));
        client.publish(
                "",
                queue,
                Client.persistent()
                        .timestamp(Date.from(Instant.now().minusSeconds(120)))
                        .build(),
                "old".getBytes(UTF_8));
        assertThat(awaitAlert().reason()).isEqualTo("expired");
        assertThat(calls).isEmpty();

        management.moveMessages(vhost, dlq, queue);
        awaitCalls(1);
        await().until(() -> !management.isMoving(vhost));
        publish("poison");

        assertThat(awaitAlerts(2).get(1).reason()).isEqualTo("expired");
        assertThat(calls).containsExactly("old1", "poison1", "poison2");
    }

    @Test
    void aCallThatOutlastsItsTimeoutIsInterruptedAndCounts() {
        start(application("secondwind.defaults.timeout=200ms").listener(queue, message -> {
            if (note(message).equals("hang")) {
                Unchecked.run(() -> new CountDownLatch(1).await());
            }
        }));

        publish("hang", "fine");

        assertThat(awaitAlert().stackTrace()).contains("timeout of 200ms", "CountDownLatch.await");
        assertThat(calls).containsExactly("hang1", "fine1", "hang2", "hang3");
        assertSettled(1);
    }

    @Test
    void aCallThatIgnoresTheInterruptAndFinishesLateIsSettledOnce() {
        Semaphore letGo = new Semaphore(0);
        start(application("secondwind.defaults.timeout=200ms", "secondwind.defaults.delays=1h")
                .listener(queue, message -> {
                    if (note(message).equals("deaf")) {
                        letGo.acquireUninterruptibly();
                    }
                }));

        publish("deaf", "fine");
        client.awaitDepth(queue + ".retry.1h", 1);
        letGo.release();

        awaitCalls(2);
        await().until(() -> management.queue(vhost, queue).path("messages").asInt(-1) == 0);
        context.close();
        assertThat(calls).containsExactly("deaf1", "fine1");
        assertThat(List.of(client.depth(queue), client.depth(queue + ".retry.1h")))
                .containsExactly(0, 1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theApplicationsRetryOperationsCanMakeTheInProcessCalls(boolean springRetry) {
        Object operations = springRetry
                ? org.springframework.retry.support.RetryTemplate.builder()
                        .maxAttempts(2)
                        .retryOn(IllegalStateException.class)
                        .build()
                : new org.springframework.core.retry.RetryTemplate(org.springframework.core.retry.RetryPolicy.builder()
                        .maxRetries(1)
                        .delay(Duration.ZERO)
                        .build());
        start(failing("secondwind.defaults.in-process.bean=mine").bean("mine", operations));

        publish("poison");

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("poison");
        assertThat(calls).containsExactly("poison1", "poison1", "poison2", "poison2", "poison3", "poison3");
    }

    @EnableRetry(proxyTargetClass = true)
    static class Bank {
        @Retryable(maxAttempts = 2, backoff = @Backoff(1))
        public void charge(Runnable work) {
            work.run();
        }
    }

    @Test
    void springRetrysAnnotationInsideAListenerComposes() {
        start(application()
                .classes(Bank.class)
                .listener(queue, message -> context.getBean(Bank.class).charge(() -> failIfPoison(note(message)))));

        publish("poison");

        awaitAlert();
        assertThat(calls).containsExactly("poison1", "poison1", "poison2", "poison2", "poison3", "poison3");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "dead-letter-on=IOException | no such exception class",
                "exponential.initial=1s | Keep one of the two",
                "timeout=30 | has no unit",
                "in-process.attempts=0 | from 1 to 100",
                "in-process.bean=nothing | no RetryOperations bean",
                "breaker.failure-rate=90 | as in 0.9",
                "breaker=true | breaker.enabled",
                "delay-strategy=ttl | delay-strategy"
            })
    void aBadPolicyStopsTheStartUpWithTheFix(String property, String fix) {
        assertThatThrownBy(() -> start(failing("secondwind.defaults." + property)))
                .hasStackTraceContaining(fix);
    }

    @Test
    void aRetryWithNoDelayDoesNotDeadlockOnAFullQueue() {
        String full = unique("full");
        client.declare(full, Map.of("x-queue-type", "classic", "x-max-length", 1, "x-overflow", "reject-publish"));
        start(application("secondwind.defaults.delays=0s", "spring.rabbitmq.listener.simple.prefetch=1")
                .listener(full, message -> {
                    if (note(message).equals("poison") && calls.size() == 1) {
                        client.publish(full, "filler");
                        failIfPoison("poison");
                    }
                }));

        client.publish(full, "poison");

        awaitCalls(2);
        assertThat(calls).startsWith("poison1", "filler1");
        // If the queue was still full when the hop ended, the broker keeps the retry for its next try in three minutes.
        await().until(() -> calls.contains("poison2")
                || management
                                .queue(vhost, full + ".hop.250ms")
                                .path("messages_dlx")
                                .asInt(0)
                        == 1);
    }
}
