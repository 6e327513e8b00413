package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.Verdict;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BreakerTest extends ListenerTest {

    private final Set<String> handled = ConcurrentHashMap.newKeySet();
    private final AtomicInteger failures = new AtomicInteger();
    private volatile boolean outage;

    private void startWithBreaker(App app) {
        start(app.properties(
                        "secondwind.defaults.breaker.enabled=true", "secondwind.defaults.breaker.probe-interval=100ms")
                .listener(queue, message -> {
                    if (outage || text(message).startsWith("poison")) {
                        failures.incrementAndGet();
                        throw new IllegalStateException("down");
                    }
                    handled.add(text(message));
                }));
    }

    private void publishMany(String prefix, int count) {
        client.publish("", queue, count, i -> Client.persistent().build(), i -> (prefix + i).getBytes(UTF_8));
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void anOutageOfManySchedulesParksNextToNothing(String container) {
        outage = true;
        publishMany("order", 10_000);
        startWithBreaker(application("spring.rabbitmq.listener.type=" + container));
        logs.await("pauses");

        // Twenty times the schedule of 150 ms.
        await().during(Duration.ofSeconds(3)).until(() -> alerts.size() <= 10);
        assertThat(failures.get()).isLessThan(5_000);
        outage = false;

        logs.await("resumes");
        await().until(() -> handled.size() + alerts.size() == 10_000);
        assertThat(alerts).hasSizeLessThanOrEqualTo(10);
    }

    @Test
    void theOverviewWarnsForAsLongAsTheBreakerPauses() {
        outage = true;
        publishMany("order", 1_000);
        startWithBreaker(application());
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);

        logs.await("pauses");
        assertThat(operations.queues().get(0).warnings())
                .singleElement()
                .satisfies(warning -> assertThat(warning.text()).contains("the breaker has paused"));

        outage = false;
        logs.await("resumes");
        assertThat(operations.queues().get(0).warnings()).isEmpty();
    }

    @Test
    void aRunOfPoisonDoesNotKeepHealthyMessagesWaiting() {
        publishMany("poison", 300);
        publishMany("order", 100);
        startWithBreaker(application());

        logs.await("pauses");
        await().until(() -> handled.size() == 100);
    }

    @Test
    void aContextThatIsRestartedDuringAnOutageResumesAndStillRetries() {
        outage = true;
        publishMany("order", 50);
        startWithBreaker(application("secondwind.defaults.breaker.window=3"));
        logs.await("pauses");

        context.stop();
        outage = false;
        context.start();
        await().until(() -> handled.size() + alerts.size() == 50);
        publish("poison");

        await().until(() ->
                alerts.stream().anyMatch(letter -> text(letter.message()).equals("poison")));
    }

    @Test
    void poisonAloneEndsUpParked() {
        publishMany("poison", 8);
        startWithBreaker(application("secondwind.defaults.breaker.window=3"));

        logs.await("pauses");
        assertThat(awaitAlerts(8))
                .allSatisfy(letter -> assertThat(letter.history()).hasSize(3));
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aPausedConsumerTakesNothingSurvivesACutAndStopsCleanly(String container) {
        AtomicReference<CoveredQueue> covered = new AtomicReference<>();
        Link link = link();
        startWithBreaker(application("spring.rabbitmq.listener.type=" + container)
                .through(link)
                .beans(new ConsumerObserver() {
                    @Override
                    public void covered(CoveredQueue consumer) {
                        covered.set(consumer);
                        consumer.pause();
                    }
                }));
        publishMany("order", 5);
        await().during(Duration.ofMillis(300)).until(() -> client.consumers(queue) == 0 && handled.isEmpty());

        link.cut();
        covered.get().resume();
        await().until(() -> handled.size() == 5);
        covered.get().pause();
        await().until(() -> client.consumers(queue) == 0);

        assertSettled(0);
    }

    @Test
    void waitsThatTheListenerAsksForAreNoOutage() {
        publishMany("order", 400);

        start(application("secondwind.defaults.breaker.enabled=true", "secondwind.defaults.breaker.probe-interval=1h")
                .listener(queue, message -> {
                    throw Verdict.retryAfter(Duration.ofHours(2), "rate limit");
                }));

        client.awaitDepth(queue + ".hop.1h", 400);
        assertThat(logs.lines("Nearly everything fails")).isEmpty();
    }

    @Test
    void anOpenBreakerBringsNoRetryBackBeforeTheTimeThatItAskedFor() {
        publishMany("order", 12);
        start(application(
                        "secondwind.defaults.breaker.enabled=true",
                        "secondwind.defaults.breaker.window=2",
                        "secondwind.defaults.breaker.probe-interval=50ms")
                .listener(queue, message -> {
                    note(message);
                    throw Verdict.retryAfter(Duration.ofHours(2), "down").causedBy(new IllegalStateException());
                }));

        await().until(() -> client.exists(queue + ".hop.1h") && client.depth(queue + ".hop.1h") == 12);
        assertThat(calls).hasSize(12);
    }
}
