package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Looking at queues that have a delivery limit, and no route by which a message past it comes back. */
class PolicyLimitTest extends OperatorTest {

    private void limit(String name, Map<String, ?> definition) {
        management.setPolicy(vhost, "limit", "^" + Pattern.quote(name) + "$", definition);
    }

    private List<String> refs(DeadLetterOperations operations) {
        return search(operations, Selection.ALL).messages().stream()
                .map(row -> row.ref() + row.at() + row.reason() + row.routingKey() + row.copies())
                .toList();
    }

    @Test
    void aLimitThatIsAddedAfterManyLooksAndMatchesOnlyTheExactNameLosesNothingAndKeepsTheOrder() {
        fill(700);
        DeadLetterOperations operations = operations(onlooker());
        for (int look = 0; look < 5; look++) {
            search(operations, Selection.ALL);
        }

        limit(dlq, Map.of("delivery-limit", 3));

        for (int look = 0; look < 6; look++) {
            assertThat(search(operations, Selection.ALL).total()).isEqualTo(700);
        }
        assertThat(drain(dlq)).isEqualTo(ids(700));
    }

    @Test
    void lettersThatAreAlreadyPastANewLimitSurvive() {
        fill(3);
        client.lookAt(dlq, 3, 10);
        limit(dlq, Map.of("delivery-limit", 3));

        assertThat(search(operations(onlooker()), Selection.ALL).total()).isEqualTo(3);

        assertSameIds(drain(dlq), ids(3));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void underALimitInItsArgumentsALetterKeepsItsRefDateAndCause(int limit) {
        client.declare(dlq, Map.of("x-delivery-limit", limit));
        client.declare(queue, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", dlq));
        client.publish("", queue, Client.persistent().expiration("1").build(), new byte[1]);
        client.publish(
                "",
                dlq,
                new BasicProperties.Builder()
                        .expiration("600000")
                        .userId(Rabbit.USER)
                        .headers(Map.of("CC", List.of("elsewhere")))
                        .build(),
                new byte[2]);
        client.awaitDepth(dlq, 2);
        client.declare("elsewhere");
        DeadLetterOperations operations = operations(onlooker());
        List<String> first = refs(operations);

        for (int look = 0; look < 6; look++) {
            assertThat(refs(operations)).isEqualTo(first);
        }

        assertThat(first).hasSize(2).anyMatch(row -> row.contains("broker:expired"));
        assertThat(client.depth("elsewhere")).isZero();
    }

    @Test
    void aQueueThatIsFullAndRejectsPublishesStillGetsItsCopies() {
        fill(200);
        limit(dlq, Map.of("delivery-limit", 3, "max-length", 200, "overflow", "reject-publish"));
        DeadLetterOperations operations = operations(onlooker());

        for (int look = 0; look < 7; look++) {
            assertThat(search(operations, Selection.ALL).total()).isEqualTo(200);
        }

        assertSameIds(drain(dlq), ids(200));
    }

    @Test
    void aUserWhoCannotMakeCopiesIsToldSoBeforeAnyLook() {
        fill(2);
        String user = newUser(".*", "secondwind\\..*", ".*");
        DeadLetterOperations operations =
                operations(onlooker("spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user));

        assertThatThrownBy(() -> search(operations, Selection.ALL))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContainingAll("amq.default", "secondwind.dead-letters.unlimited");

        assertThat(client.take(dlq).getEnvelope().isRedeliver()).isFalse();
    }

    @Test
    void replaysThatFailOnAFullTargetLeaveAllAndSaySo() {
        fill(100);
        client.delete(queue);
        client.declare(queue, Map.of("x-queue-type", "classic", "x-max-length", 0, "x-overflow", "reject-publish"));
        limit(dlq, Map.of("delivery-limit", 3));
        DeadLetterOperations operations = operations(onlooker());

        for (int replay = 0; replay < 8; replay++) {
            DeadLetterJob job = run(operations, REPLAY_ALL);
            assertEnded(job, State.FAILED, 0);
            assertThat(job.message()).contains("full", "stays");
        }

        assertSameIds(drain(dlq), ids(100));
    }

    @Test
    void theAuditRecordOutlivesItsReaders() {
        fill(0);
        DeadLetterOperations operations = operations(onlooker());
        DeadLetterJob job = run(operations, REPLAY_ALL);
        limit(AUDIT_QUEUE, Map.of("delivery-limit", 3));

        for (int look = 0; look < 6; look++) {
            assertThatThrownBy(() -> operations.original(job.id())).hasMessageContaining("edited no message");
        }

        assertThat(operations(onlooker()).jobs()).containsExactly(job);
    }

    @Test
    void aFullAuditQueueThatRejectsPublishesDropsItsOldestRecords() {
        fill(1);
        DeadLetterOperations operations = operations(onlooker("secondwind.dead-letters.unlimited=" + queue));
        DeadLetterJob first = operations.pause(queue, "ada");
        limit(AUDIT_QUEUE, Map.of("max-length", 8, "overflow", "reject-publish"));

        for (int job = 0; job < 10; job++) {
            operations.resume(queue, "ada");
        }
        DeadLetterJob replay = run(operations, REPLAY_ALL);

        assertEnded(replay, State.DONE, 1);
        assertThat(operations(onlooker()).jobs()).contains(replay).doesNotContain(first);
    }

    @Test
    void lettersThatADelayedRetryPolicyHoldsBackAreCountedAndFoundAgain() {
        assumeTrue(rabbit.version().compareTo("4.3") >= 0, "The policy key is new in RabbitMQ 4.3");
        fill(20);
        limit(dlq, Map.of("delayed-retry-type", "all", "delayed-retry-min", 7_000));
        DeadLetterOperations operations = operations(onlooker());

        assertThat(search(operations, Selection.ALL).total()).isEqualTo(20);
        assertThat(operations.queues().get(0)).satisfies(summary -> {
            assertThat(summary.deadLetters()).isEqualTo(20);
            assertThat(summary.problem()).contains("delayed-retry-type");
        });

        assertThat(search(operations, Selection.ALL).total()).isEqualTo(20);
        assertThat(client.depth(dlq)).isEqualTo(20);
        assertThat(operations.queues().get(0).problem()).isNull();
    }

    @Test
    void retentionRenewsAHeadThatItsOwnLooksWouldUseUp() {
        management.setPolicy(vhost, "limit", "\\.dlq$", Map.of("delivery-limit", 20));
        client.declare(queue);
        client.declare(dlq, KEEPING);
        park("young", Instant.now());
        client.lookAt(dlq, 1, 17);
        park("old", Instant.now().minus(Duration.ofDays(40)));

        consumer("secondwind.defaults.dead-letter-retention=30d").start();

        logs.await("Deleted 1 dead letters");
        GetResponse kept = client.take(dlq);
        assertThat(Client.text(kept)).isEqualTo("young");
        assertThat(new StoredMessage(new RawMessage(kept.getProps(), kept.getBody())).looks())
                .isLessThan(17);
    }

    @Test
    void retentionGivesNothingBackToAQueueWhoseDeclaredLimitWouldDeleteIt() {
        client.declare(queue);
        client.declare(dlq, Map.of("x-queue-type", "quorum", "x-delivery-limit", 0));
        park("young", Instant.now());
        park("old", Instant.now().minus(Duration.ofDays(40)));

        consumer("secondwind.defaults.dead-letter-retention=30d").start();

        logs.await("Deleted 1 dead letters");
        assertThat(Client.text(client.take(dlq))).isEqualTo("young");
    }

    @Test
    void aSlowJobThatKeepsGivingWayToSearchesSendsEachMessageOnce() {
        fill(12);
        limit(dlq, Map.of("delivery-limit", 3));
        DeadLetterOperations operations = operations(onlooker("secondwind.dead-letters.unlimited=" + queue));
        DeadLetterJob job = operations.start(queue, REPLAY_ALL.withRate(3), "ada");

        await().until(() -> search(operations, Selection.ALL).total() == 0);

        assertEnded(finished(operations, job), State.DONE, 12);
        assertSameIds(drain(queue), ids(12));
    }

    private void park(String text, Instant at) {
        client.publish(
                "",
                dlq,
                Client.persistent()
                        .headers(Map.of("secondwind-failed-at", at.toString()))
                        .build(),
                text.getBytes(UTF_8));
    }
}
