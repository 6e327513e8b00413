package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Group;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A dead-letter queue that the Cloud Stream binder filled, in an application that runs without the starter. */
class BinderDeadLettersTest extends OperatorTest {

    private static final String BINDING = "spring.cloud.stream.bindings.work-in-0.";
    private static final String RABBIT = "spring.cloud.stream.rabbit.bindings.work-in-0.consumer.";

    /** The test's queue name serves as the destination. */
    private final String bound = queue + ".g";

    private final Work work = new Work();

    static final class Work implements Consumer<org.springframework.messaging.Message<String>> {
        final List<String> handled = new CopyOnWriteArrayList<>();
        volatile boolean broken = true;

        @Override
        public void accept(org.springframework.messaging.Message<String> message) {
            String text = message.getPayload();
            if (broken) {
                throw text.startsWith("bad")
                        ? new IllegalArgumentException("cannot read " + text)
                        : new IllegalStateException("the gateway is down");
            }
            handled.add(text + " by " + message.getHeaders().get("amqp_receivedRoutingKey"));
        }
    }

    private App binder(String... properties) {
        return app(
                        "secondwind.enabled=false",
                        "spring.cloud.function.definition=work",
                        BINDING + "destination=" + queue,
                        BINDING + "group=g",
                        BINDING + "consumer.max-attempts=1",
                        RABBIT + "auto-bind-dlq=true")
                .properties(properties)
                .bean("work", work);
    }

    private void park(String key, String... texts) {
        int before = client.depth(bound + ".dlq");
        Stream.of(texts).forEach(text -> client.publish(queue, key, text));
        client.awaitDepth(bound + ".dlq", before + texts.length);
    }

    private DeadLetterJob replay(DeadLetterOperations operations, String name, Selection selection) {
        work.broken = false;
        return finished(operations, operations.start(name, Request.of(Action.REPLAY, selection), "ada"));
    }

    @Test
    void whatItRepublishedIsGroupedByTheFunctionsExceptionAndReplayedToIt() {
        binder().start();
        park("order.paid", "one", "bad", "two");
        DeadLetterOperations operations = operations(app("secondwind.dead-letters.queues=" + bound));

        List<Group> groups = operations.search(bound, Selection.ALL, 10, null).groups();
        assertThat(groups)
                .extracting(group -> group.count() + " " + group.exception())
                .containsExactly("2 java.lang.IllegalStateException", "1 java.lang.IllegalArgumentException");
        assertThat(groups).allSatisfy(group -> assertThat(group.frame()).contains("$Work.accept"));
        assertThat(operations
                        .search(bound, Selection.containing("CANNOT READ"), 10, null)
                        .messages())
                .extracting(Row::preview, Row::exchange, Row::routingKey, Row::exceptionMessage)
                .containsExactly(tuple("bad", queue, "order.paid", "cannot read bad"));

        assertEnded(replay(operations, bound, Selection.ofGroup(groups.get(0).id())), State.DONE, 2);
        await().until(() -> work.handled.size() == 2);
        assertThat(work.handled).containsExactlyInAnyOrder("one by " + bound, "two by " + bound);
        assertThat(Client.text(client.take(bound + ".dlq"))).isEqualTo("bad");
        assertThat(client.depth(bound + ".dlq")).isZero();
    }

    @ParameterizedTest
    @CsvSource({"true, ''", "false, broker:rejected"})
    void onceTheStarterIsAddedAReplayHasItsFirstRoutingKey(boolean republish, String reason) {
        try (var before = binder(RABBIT + "republish-to-dlq=" + republish).start()) {
            park("order.paid", "old");
        }
        DeadLetterOperations operations =
                operations(binder(RABBIT + "republish-to-dlq=" + republish, "secondwind.enabled=true"));

        assertThat(operations
                        .search(bound, Selection.containing("order.paid"), 10, null)
                        .messages())
                .extracting(Row::preview, Row::reason)
                .containsExactly(tuple("old", reason));
        assertEnded(replay(operations, bound, Selection.ALL), State.DONE, 1);

        await().untilAsserted(() -> assertThat(work.handled).containsExactly("old by order.paid"));
        assertThat(client.depth(bound + ".dlq")).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void partitionsThatShareItEachSeeAndReplayTheirOwn(boolean republish) {
        binder(
                        RABBIT + "republish-to-dlq=" + republish,
                        BINDING + "consumer.partitioned=true",
                        BINDING + "consumer.instance-count=2",
                        BINDING + "consumer.instance-index-list=0,1")
                .start();
        park(queue + "-0", "even");
        park(queue + "-1", "odd");
        DeadLetterOperations operations =
                operations(app("secondwind.dead-letters.queues=%1$s-0=%1$s.dlq,%1$s-1=%1$s.dlq".formatted(bound)));

        DeadLetterPage page = operations.search(bound + "-1", Selection.ALL, 10, null);
        assertThat(page.messages()).extracting(Row::preview).containsExactly("odd");
        assertThat(page.others()).isOne();
        assertEnded(replay(operations, bound + "-1", Selection.ALL), State.DONE, 1);

        await().untilAsserted(() -> assertThat(work.handled).containsExactly("odd by " + bound + "-1"));
        assertThat(Client.text(client.take(bound + ".dlq"))).isEqualTo("even");
    }
}
