package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.rig.Link;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Waiting retries, and pausing. */
class SteeringTest extends OperatorTest {

    @ParameterizedTest
    @ValueSource(strings = {"queue-per-delay", "single-queue"})
    void waitingRetriesAreListedRunNowOrParked(String strategy) {
        List<DeadLetter> alerts = new CopyOnWriteArrayList<>();
        DeadLetterOperations operations = operations(
                consumer("secondwind.defaults.delays=1h,2h", "secondwind.defaults.delay-strategy=" + strategy)
                        .beans((DeadLetterHandler) alerts::add));
        Instant start = Instant.now();
        Stream.of("hurry", "hopeless", "patient").forEach(text -> client.publish(queue, text));
        await().until(() -> operations.queues().get(0).delays().stream()
                        .mapToLong(QueueSummary.Delay::waiting)
                        .sum()
                == 3);

        assertThat(operations.waiting(queue, Selection.ALL, 10, null).messages())
                .hasSize(3)
                .allSatisfy(row -> {
                    assertThat(row.at())
                            .isBetween(start.plusSeconds(3_599), Instant.now().plusSeconds(3_600));
                    assertThat(row.attempt() + row.exception()).isEqualTo("2java.lang.IllegalStateException");
                });
        assertEnded(run(operations, Request.of(Action.RUN_NOW, Selection.containing("hurry"))), State.DONE, 1);
        assertEnded(run(operations, Request.of(Action.PARK, Selection.containing("hopeless"))), State.DONE, 1);

        await().until(() -> alerts.size() == 1
                && operations.waiting(queue, Selection.ALL, 10, null).total() == 2);
        assertThat(alerts.get(0).reason() + " " + alerts.get(0).exceptionMessage())
                .isEqualTo("operator still broken");
        listener.broken = false;
        assertEnded(run(operations, REPLAY_ALL), State.DONE, 1);
        await().until(() -> listener.calls.size() == 5);
        assertThat(listener.calls.subList(3, 5)).containsExactly("hurry#2", "hopeless#1");
    }

    @Test
    void aPauseReachesEveryInstanceEvenOneThatStartsOrReconnectsDuringIt() {
        listener.broken = false;
        Link link = link();
        consumer().through(link).start();
        consumer().start();
        await().until(() -> client.consumers(queue) == 2);
        assertThat(management.queueNames(vhost))
                .as("what closed endpoints add")
                .filteredOn(name -> !name.startsWith(queue))
                .allMatch(name -> name.startsWith("secondwind.instance."));
        DeadLetterOperations operations = operations(onlooker());

        link.refuse();
        link.cut();
        operations.pause(queue, "ada");
        link.restore();
        await().until(() -> management.queueNames(vhost).stream()
                        .filter(name -> name.startsWith("secondwind.instance."))
                        .count()
                == 3);
        await().during(Duration.ofMillis(300)).until(() -> client.consumers(queue) == 0);
        client.publish(queue, "waits");
        consumer().start();

        assertThat(operations.queues().get(0))
                .extracting(QueueSummary::paused, QueueSummary::ready, QueueSummary::consumers)
                .containsExactly(true, 1L, 0);
        assertThat(listener.calls).isEmpty();
        operations.resume(queue, "bob");
        await().until(() -> client.consumers(queue) == 3 && listener.calls.equals(List.of("waits#1")));
        assertThat(operations.jobs())
                .extracting(job -> job.action() + " " + job.by())
                .containsExactly("RESUME bob", "PAUSE ada");
    }
}
