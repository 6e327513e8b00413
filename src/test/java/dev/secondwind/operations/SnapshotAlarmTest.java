package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.SnapshotExpiredException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("An alarm blocks every publisher of the broker")
class SnapshotAlarmTest extends OperatorTest {

    @Test
    void underAnAlarmASearchWorksAndAnotherInstanceRefusesItsSnapshot() {
        fill(3);
        DeadLetterOperations reader = operations(onlooker("secondwind.dead-letters.unlimited=" + dlq));
        DeadLetterOperations other = operations(onlooker("secondwind.dead-letters.unlimited=" + dlq));

        rabbit.ctl("set_vm_memory_high_watermark", "0");
        try {
            String id = await().until(
                            () -> reader.readDeadLetters(queue).id(),
                            read -> catchThrowable(() -> other.snapshot(queue, read))
                                    instanceof SnapshotExpiredException);

            assertThat(search(reader, Selection.containing("m1").withSnapshot(id))
                            .total())
                    .isOne();
            assertThat(search(other, Selection.ALL).total()).isEqualTo(3);
        } finally {
            rabbit.ctl("set_vm_memory_high_watermark", "0.6");
        }
    }
}
