package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Link;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ConfigurableApplicationContext;

/** The list of queues claims only what it knows. */
class OverviewTest extends OperatorTest {

    @Test
    void countsAreUnknownWhileTheBrokerIsDown() {
        fill(3);
        Link link = link();
        DeadLetterOperations operations = operations(onlooker().through(link));
        assertThat(summary(operations).deadLetters()).isEqualTo(3);

        link.refuse();
        link.cut();

        QueueSummary down = await().until(() -> summary(operations), now -> now.problem() != null);
        assertThat(down)
                .extracting(
                        QueueSummary::deadLetters,
                        QueueSummary::ready,
                        QueueSummary::consumers,
                        QueueSummary::paused,
                        QueueSummary::delays)
                .containsOnlyNulls();
    }

    @Test
    void aGivenQueueHasUnknownRetriesAndSaysWhenItsConsumerIgnoresAPause() throws IOException {
        fill(1);
        client.connection().createChannel().basicConsume(queue, true, (tag, delivery) -> {}, tag -> {});
        DeadLetterOperations operations = operations(onlooker());
        assertThat(summary(operations).delays()).isNull();
        assertThat(warnings(operations)).isEmpty();

        operations.pause(queue, "ada");

        assertThat(warnings(operations)).singleElement().asString().contains("still consumed");
    }

    @Test
    void canariesThatFailAreCountedAgainOnceTheyAreParked() {
        DeadLetterOperations operations = operations(consumer("secondwind.defaults.delays=200ms"));
        ids(30).forEach(text -> client.publish(queue, text));
        client.awaitDepth(dlq, 30);

        assertEnded(run(operations, REPLAY_ALL.withCanary(10)), State.STOPPED, 10);

        await().until(() -> listener.calls.size() == 80);
        client.awaitDepth(dlq, 30);
        assertThat(summary(operations).deadLetters()).isEqualTo(30);
        assertThat(search(operations, Selection.ALL).total()).isEqualTo(30);
    }

    @ParameterizedTest
    @CsvSource({".dlq,.parked", ".failed,.parked", ".failed,.dlq"})
    void aRenamedDeadLetterQueueIsNamedUntilItIsEmpty(String before, String after) {
        String old = queue + before;
        try (ConfigurableApplicationContext first = consumer("secondwind.defaults.dead-letter-queue=<queue>" + before)
                .start()) {
            client.publish(queue, "fails");
            client.awaitDepth(old, 1);
            awaitRecords(old.equals(dlq) ? 0 : 1);
        }

        DeadLetterOperations operations = operations(consumer("secondwind.defaults.dead-letter-queue=<queue>" + after));

        assertThat(await().until(() -> warnings(operations), found -> !found.isEmpty()))
                .singleElement()
                .asString()
                .contains("'" + old + "' was the dead-letter queue", "holds 1 ");
        logs.await("was the dead-letter queue");
        drain(old);
        assertThat(warnings(operations)).isEmpty();
    }

    @Test
    void aRemovedRoutingKeyIsNamedOnEveryInstanceUntilItIsConfiguredAgain() {
        try (ConfigurableApplicationContext first = subscriber("paid,refunded").start()) {
            awaitRecords(2);
        }

        try (ConfigurableApplicationContext one = subscriber("paid").start();
                ConfigurableApplicationContext other = subscriber("paid").start()) {
            for (ConfigurableApplicationContext instance : List.of(one, other)) {
                DeadLetterOperations operations = instance.getBean(DeadLetterOperations.class);
                assertThat(await().until(() -> warnings(operations), found -> !found.isEmpty()))
                        .singleElement()
                        .asString()
                        .contains("'refunded'", "'orders'");
            }
        }

        DeadLetterOperations operations = operations(subscriber("paid,refunded,sent"));
        awaitRecords(3);
        assertThat(warnings(operations)).isEmpty();
    }

    private App subscriber(String keys) {
        return app("secondwind.consumers.billing.topic=orders", "secondwind.consumers.billing.routing-keys=" + keys)
                .listener("orders.billing", message -> {});
    }

    private void awaitRecords(int count) {
        await().until(() -> (client.exists("secondwind.routes") ? client.depth("secondwind.routes") : 0) == count);
    }

    private static QueueSummary summary(DeadLetterOperations operations) {
        return operations.queues().get(0);
    }

    private static List<String> warnings(DeadLetterOperations operations) {
        return summary(operations).warnings().stream()
                .map(QueueSummary.Warning::text)
                .toList();
    }
}
