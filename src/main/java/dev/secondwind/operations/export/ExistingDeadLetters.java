package dev.secondwind.operations.export;

import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.operations.snapshot.HashCounts;
import java.util.stream.LongStream;

/** The dead letters that are in a queue before an import, in 12 bytes each. Each stands for one line of the file. */
final class ExistingDeadLetters {

    private final TargetQueue target;
    private final HashCounts unclaimed;

    ExistingDeadLetters(BrokerQueues queues, TargetQueue target) {
        this.target = target;
        LongStream.Builder found = LongStream.builder();
        queues.browsers().scan(queues.deadLetterQueue(target, false), letter -> {
            if (target.shows(letter)) {
                found.add(key(letter));
            }
        });
        this.unclaimed = new HashCounts(found.build().toArray());
    }

    /** Whether the queue has this message, other than as the one that an earlier line has claimed. */
    boolean claim(StoredMessage line) {
        return unclaimed.take(key(line));
    }

    /** A message that was replayed and failed again is still there. Without an id and a queue, only its failure tells it from others. */
    private long key(StoredMessage letter) {
        return letter.id() != null && target.owner(letter) != null ? letter.fingerprintAsSent() : letter.fingerprint();
    }
}
