package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.rig.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("It shortens the broker's consumer_timeout")
class SlowReplayTest extends OperatorTest {

    @Test
    void aReplayThatOutlastsTheConsumerTimeoutSendsEachMessageOnce() {
        DeadLetterOperations operations = operations(consumer());
        client.publish(
                "", queue, 100, i -> Client.persistent().messageId("m" + i).build(), i -> new byte[1]);
        client.awaitDepth(dlq, 100);
        operations.pause(queue, "ada");
        await().until(() -> client.consumers(queue) == 0);
        closeAfter(rabbit.shortenConsumerTimeout());

        assertEnded(run(operations, REPLAY_ALL.withRate(40)), DeadLetterJob.State.DONE, 100);

        assertThat(drain(queue)).containsExactlyInAnyOrderElementsOf(ids(100));
        assertThat(client.depth(dlq)).isZero();
    }
}
