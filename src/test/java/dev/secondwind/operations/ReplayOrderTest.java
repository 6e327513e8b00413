package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.rig.Client;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** A replay sends a key's dead letters in the order in which they were parked, wherever they are in their queue. */
class ReplayOrderTest extends OperatorTest {

    private static final String[] ANN = Accounts.ids("ann", 40);
    private static final String[] BOB = Accounts.ids("bob", 40);

    private final Accounts accounts = new Accounts();
    private ConfigurableApplicationContext context;
    private DeadLetterOperations operations;

    @BeforeEach
    void parkAndShuffle() {
        client.declare(queue);
        // Not ours, so searches replace its messages by fresh copies.
        client.declare(dlq, Map.of("x-queue-type", "quorum"));
        accounts.fails = id -> true;
        context = app(Accounts.ORDERED, "secondwind.defaults.delays=none")
                .listener(queue, accounts)
                .start();
        operations = context.getBean(DeadLetterOperations.class);
        Accounts.send(client, queue, ANN);
        Accounts.send(client, queue, BOB);
        client.awaitDepth(dlq, 80);
        List<GetResponse> letters = new ArrayList<>(client.take(dlq, 80));
        Collections.shuffle(letters, new Random(7));
        // One is so large that a queue can refuse it and still accept the next.
        letters.forEach(letter -> client.publish(
                "",
                dlq,
                letter.getProps(),
                (Client.text(letter) + (Client.text(letter).equals("ann-5") ? " ".repeat(2_000) : ""))
                        .getBytes(UTF_8)));
        accounts.fails = id -> false;
    }

    @Test
    void afterSearchesAndFromAnApplicationThatDoesNotKnowTheKey() {
        DeadLetterOperations onlooker = operations(onlooker());
        for (int i = 0; i < 6; i++) {
            onlooker.readDeadLetters(queue);
        }

        assertEnded(run(onlooker, REPLAY_ALL), State.DONE, 80);

        assertAllInOrder();
    }

    @Test
    void withALimitAndThenARate() {
        DeadLetterJob first = run(operations, REPLAY_ALL.withLimit(9));
        assertEnded(first, State.DONE, 9);
        assertThat(List.of(first.matched(), first.gone())).containsExactly(9L, 0L);

        assertEnded(run(operations, REPLAY_ALL.withRate(200)), State.DONE, 71);

        assertAllInOrder();
    }

    @Test
    void aCanaryThatFailsAgainKeepsItsPlace() {
        accounts.fails = id -> true;
        assertEnded(run(operations, REPLAY_ALL.withCanary(3)), State.STOPPED, 3);
        client.awaitDepth(dlq, 80);
        accounts.fails = id -> false;

        assertEnded(run(operations, REPLAY_ALL.withCanary(3)), State.DONE, 80);

        assertAllInOrder();
    }

    @Test
    void aRefusedPublishLeavesTheLaterLettersOfItsKey() {
        context.close();
        client.delete(queue);
        client.declare(
                queue, Map.of("x-queue-type", "classic", "x-max-length-bytes", 1_000, "x-overflow", "reject-publish"));
        DeadLetterOperations onlooker = operations(onlooker("secondwind.dead-letters.unlimited=" + queue));

        DeadLetterJob refused = run(onlooker, REPLAY_ALL);
        assertThat(refused.state()).isEqualTo(State.FAILED);
        assertThat(refused.done()).isPositive();
        accounts.handled.addAll(drain(queue));
        client.delete(queue);
        client.declare(queue);
        assertEnded(run(onlooker, REPLAY_ALL), State.DONE, 80 - refused.done());

        accounts.handled.addAll(drain(queue));
        assertAllInOrder();
    }

    private void assertAllInOrder() {
        await().until(() -> accounts.handled.size() >= 80);
        assertThat(accounts.handled("ann")).containsExactly(ANN);
        assertThat(accounts.handled("bob")).containsExactly(BOB);
    }
}
