package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.rig.App;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.AmqpException;

/** Operations with {@code secondwind.declare=false}, as a user who has only the documented permissions. */
class LockedDownTest extends OperatorTest {

    private static final String AUDIT = "secondwind.audit";

    private App lockedDown(App app) {
        String ours = "secondwind\\..*|.*\\.paused";
        String user = newUser(ours, ours + "|amq\\.default", ours + "|" + queue + ".*");
        return app.properties(
                "secondwind.declare=false", "spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user);
    }

    @Test
    void withoutTheAuditQueueLookingWorksAndEveryChangeIsRefused() {
        fill(3);
        DeadLetterOperations operations = operations(lockedDown(onlooker("secondwind.dead-letters.unlimited=" + dlq)));

        assertThat(search(operations, Selection.ALL).total()).isEqualTo(3);
        assertThatThrownBy(() -> operations.start(queue, REPLAY_ALL, "ada"))
                .isInstanceOf(AmqpException.class)
                .hasMessageContaining(AUDIT);
        assertThatThrownBy(() -> operations.pause(queue, "ada")).hasMessageContaining(AUDIT);

        assertThat(operations.jobs()).isEmpty();
        assertThat(management.queueNames(vhost))
                .filteredOn(name -> !name.startsWith("secondwind.instance.") && !name.startsWith("secondwind.lock."))
                .containsExactlyInAnyOrder(queue, dlq);
        assertSameIds(drain(dlq), ids(3));
    }

    @Test
    void aQueueWhoseArgumentsCannotBeReadIsSearchedWithoutLoss() {
        management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 3));
        fill(3);
        client.declare(AUDIT, KEEPING);
        DeadLetterOperations operations = operations(lockedDown(onlooker()));

        for (int look = 0; look < 6; look++) {
            assertThat(search(operations, Selection.ALL).total()).isEqualTo(3);
        }
        assertEnded(run(operations, REPLAY_ALL), State.DONE, 3);

        assertSameIds(drain(queue), ids(3));
    }

    @Test
    void onQueuesThatWereDeclaredForItAConsumerIsPausedAndGetsACanaryReplay() {
        fill(12);
        client.declare(AUDIT, KEEPING);
        client.declare(queue + ".retry.error", KEEPING);
        listener.broken = false;
        DeadLetterOperations operations = operations(lockedDown(consumer("secondwind.dead-letters.unlimited=" + dlq)));

        operations.pause(queue, "ada");
        await().until(() -> client.consumers(queue) == 0);
        operations.resume(queue, "ada");
        await().until(() -> client.consumers(queue) == 1);
        assertEnded(
                run(
                        operations,
                        Request.of(Action.REPLAY, Selection.containing("m1")).withCanary(1)),
                State.DONE,
                3);

        await().untilAsserted(() -> assertThat(listener.calls).containsExactlyInAnyOrder("m1#1", "m10#1", "m11#1"));
        assertThat(client.depth(dlq)).isEqualTo(9);
        assertThat(operations(lockedDown(onlooker())).jobs())
                .extracting(DeadLetterJob::action)
                .containsExactly(Action.REPLAY, Action.RESUME, Action.PAUSE);
    }
}
