package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.Channel;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What ends a hold, other than an operator who releases the key. */
class HeldKeysTest extends OperatorTest {

    /** Longer than it takes to release a key whose dead letter is gone. */
    private static final Duration SEVERAL_CHECKS = Duration.ofSeconds(10);

    private final Accounts accounts = new Accounts();
    private DeadLetterOperations operations;

    @BeforeEach
    void holdTwoKeys() {
        client.declare(queue);
        operations = operations(app(
                        Accounts.ORDERED,
                        Accounts.HOLD,
                        "secondwind.defaults.delays=none",
                        "spring.rabbitmq.listener.simple.prefetch=5",
                        "spring.rabbitmq.listener.direct.prefetch=5")
                .listener(queue, accounts));
        Accounts.send(client, queue, "ann-0", "ann-1", "bob-0", "bob-1");
        await().untilAsserted(
                        () -> assertThat(operations.blockedKeys(queue, null, 50).keys())
                                .extracting("heldFor", "depth")
                                .containsExactlyInAnyOrder(tuple("ann-0", 1L), tuple("bob-0", 1L)));
        accounts.fails = id -> false;
    }

    @Test
    void aDiscardReleasesOnlyItsOwnKeyAndAPurgeTheRest() {
        assertEnded(run(operations, Request.of(Action.DISCARD, Selection.ofIds("ann-0"))), DeadLetterJob.State.DONE, 1);

        logs.await("The key 'ann'", "its dead letter ann-0 is gone");
        await().untilAsserted(() -> assertThat(accounts.handled).containsExactly("ann-1"));
        assertThat(operations.blockedKeys(queue, "bob", 1).keys())
                .extracting("heldFor")
                .containsExactly("bob-0");

        await().until(() -> client.call(channel -> channel.queuePurge(dlq)).getMessageCount() == 1);

        logs.await("The key 'bob'", "is gone");
        await().untilAsserted(() -> assertThat(accounts.handled).containsExactly("ann-1", "bob-1"));
    }

    @Test
    void aLetterThatLeavesAsAnotherIsParkedIsMissedAllTheSame() {
        await().during(Duration.ofSeconds(3)).until(accounts.handled::isEmpty);
        accounts.fails = "cy-0"::equals;

        String gone = client.take(dlq).getProps().getMessageId();
        Accounts.send(client, queue, "cy-0");

        await().untilAsserted(() -> assertThat(accounts.handled).containsExactly(gone.replace("-0", "-1")));
    }

    @Test
    void aReplayByTheConsoleGoesFirst() {
        assertEnded(run(operations, REPLAY_ALL), DeadLetterJob.State.DONE, 2);

        assertReplaysWentFirst();
    }

    @Test
    void aLetterThatWasReleasedGoesBeforeTheLaterOneThatNowHoldsItsKey() {
        Accounts.send(client, queue, "ann-2");
        accounts.fails = "ann-1"::equals;
        operations.releaseKey(
                queue, operations.blockedKeys(queue, "ann", 1).keys().get(0).ref(), "ada");
        await().untilAsserted(
                        () -> assertThat(operations.blockedKeys(queue, "ann", 1).keys())
                                .extracting("heldFor")
                                .containsExactly("ann-1"));
        accounts.fails = id -> false;

        assertEnded(run(operations, REPLAY_ALL), DeadLetterJob.State.DONE, 3);

        await().untilAsserted(() -> assertThat(accounts.handled("ann")).containsExactly("ann-0", "ann-1", "ann-2"));
    }

    @Test
    void aReplayBehindABacklogIsWaitedFor() {
        CountDownLatch backlog = new CountDownLatch(1);
        closeAfter(backlog::countDown);
        accounts.work = id -> await().atMost(Duration.ofMinutes(1)).until(() -> backlog.getCount() == 0);
        Accounts.send(client, queue, Accounts.ids("cy", 200));

        client.take(dlq, 2).forEach(letter -> client.publish("", queue, letter.getProps(), letter.getBody()));

        assertStaysHeld();
        accounts.work = id -> {};
        backlog.countDown();
        assertReplaysWentFirst();
    }

    @Test
    void lettersThatAShovelHasInHandAreWaitedFor() throws Exception {
        Channel shovel = client.connection().createChannel();
        List<com.rabbitmq.client.Delivery> inHand = new CopyOnWriteArrayList<>();
        shovel.basicConsume(dlq, false, (tag, letter) -> inHand.add(letter), tag -> {});
        await().until(() -> inHand.size() == 2);

        assertStaysHeld();
        inHand.forEach(letter -> client.publish("", queue, letter.getProperties(), letter.getBody()));
        shovel.basicAck(2, true);
        shovel.close();

        assertReplaysWentFirst();
    }

    private void assertStaysHeld() {
        await().during(SEVERAL_CHECKS).until(() -> logs.lines("is released").isEmpty());
    }

    private void assertReplaysWentFirst() {
        await().untilAsserted(() -> {
            assertThat(accounts.handled("ann")).containsExactly("ann-0", "ann-1");
            assertThat(accounts.handled("bob")).containsExactly("bob-0", "bob-1");
        });
        assertThat(logs.lines("is released")).isEmpty();
    }
}
