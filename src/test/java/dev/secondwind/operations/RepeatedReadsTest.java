package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.rig.Client;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** When a call that names no snapshot reads the queue, and when it does not. */
class RepeatedReadsTest extends OperatorTest {

    private static final int LARGE = 2_100;

    private DeadLetterOperations instance(String... properties) {
        return operations(onlooker("secondwind.dead-letters.unlimited=" + dlq).properties(properties));
    }

    private String snapshotOf(DeadLetterOperations operations) {
        return search(operations, Selection.ALL).snapshot().id();
    }

    private void arrive(String cause, int count) {
        client.publish(
                "",
                dlq,
                count,
                i -> Client.persistent()
                        .headers(Map.of("x-exception-message", cause))
                        .build(),
                i -> new byte[0]);
    }

    private long found(DeadLetterOperations operations, String text) {
        return search(operations, Selection.containing(text)).total();
    }

    @Test
    void aLargeQueueIsReadOnceForManyCallersAndQuestions() {
        fill(LARGE);
        DeadLetterOperations operations = instance();

        List<CompletableFuture<String>> together = Stream.generate(() ->
                        CompletableFuture.supplyAsync(() -> snapshotOf(operations), task -> new Thread(task).start()))
                .limit(4)
                .toList();
        assertThat(together.stream().map(CompletableFuture::join).distinct()).hasSize(1);
        assertThat(found(operations, "m2099")).isOne();
        assertThat(operations.message(queue, "m7").body()).isEqualTo("m7");

        assertThat(Client.header(client.take(dlq), "x-delivery-count")).isEqualTo("1");
    }

    @Test
    void aLargeQueueIsReadAgainOnEverySignOfChange() {
        fill(LARGE);
        DeadLetterOperations script = instance();
        DeadLetterOperations other = instance();
        snapshotOf(script);

        arrive("arrived", 1);
        assertThat(found(script, "arrived")).isOne();

        String before = snapshotOf(script);
        run(other, Request.of(Action.DISCARD, Selection.ofIds("m5")));
        arrive("after a job", 1);
        assertThat(found(script, "\"after a job\"")).isOne();
        assertThat(script.snapshot(queue, before).changed()).isTrue();

        client.take(dlq);
        arrive("swapped", 1);
        other.readDeadLetters(queue);
        await().until(() -> found(script, "swapped") == 1);
    }

    @Test
    void aSmallQueueAndAFullOneShowAChangeThatLeavesTheCount() {
        fill(3);
        DeadLetterOperations operations = instance();
        snapshotOf(operations);
        client.take(dlq);
        arrive("swapped", 1);
        assertThat(found(operations, "swapped")).isOne();

        client.delete(dlq);
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-max-length", LARGE));
        arrive("old", LARGE);
        snapshotOf(operations);
        arrive("pushing", 1);
        assertThat(found(operations, "pushing")).isOne();
    }

    @Test
    void anOverviewFollowsTheCausesThoughTheCountStays() {
        fill(0);
        arrive("old cause", 3);
        DeadLetterOperations operations = instance();
        DeadLetterPage.Snapshot first = operations.recentSnapshot(queue);
        run(operations, Request.of(Action.DISCARD, Selection.ALL));
        arrive("new cause", 3);

        String next = await().until(() -> operations.recentSnapshot(queue).id(), id -> !id.equals(first.id()));

        assertThat(search(operations, Selection.ALL.withSnapshot(next)).groups())
                .extracting(DeadLetterPage.Group::example)
                .containsExactly("new cause");
    }

    @Test
    void anOverviewOfAGrowingQueueDoesNotReadItAgainEvenWhereNothingFitsOnDisk() {
        fill(0);
        client.publish(
                "", dlq, 10_000, i -> Client.persistent().messageId("m" + i).build(), i -> new byte[200]);
        DeadLetterOperations operations = instance("secondwind.dead-letters.snapshot-disk=0");
        String id = operations.recentSnapshot(queue).id();
        operations.search(queue, Selection.ALL.withSnapshot(id), 1, null);
        logs.await("is not kept on disk");
        client.call(channel -> channel.queuePurge(dlq));
        arrive("new", 1);

        DeadLetterPage.Snapshot recent = operations.recentSnapshot(queue);
        DeadLetterPage page = operations.search(queue, Selection.ALL.withSnapshot(recent.id()), 1, null);

        assertThat(List.of(recent.id(), recent.changed(), page.total())).isEqualTo(List.of(id, true, 10_000L));
        assertThat(client.take(dlq).getEnvelope().isRedeliver()).isFalse();
    }
}
