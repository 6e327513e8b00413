package dev.secondwind.ordering.sequence;

import java.util.ArrayList;
import java.util.List;

/** A batch that its side queue has delivered, and that stays there until it is acked. */
final class BatchInHand {

    final WaitingBatch batch;
    final int bytes;
    SideQueue from;
    long arrivedAt;
    Runnable ack;

    /** How many of its messages are done. */
    int position;

    BatchInHand(WaitingBatch batch, SideQueue from, long arrivedAt, Runnable ack) {
        this.batch = batch;
        this.from = from;
        this.arrivedAt = arrivedAt;
        this.bytes = batch.bytes();
        this.ack = ack;
    }

    /** Acks this delivery, and goes on with another one of the same batch. */
    void continueAs(BatchInHand later) {
        ack.run();
        from = later.from;
        arrivedAt = later.arrivedAt;
        ack = later.ack;
    }

    List<KeyedMessage> rest() {
        return batch.messages().subList(position, batch.messages().size());
    }

    List<KeyedMessage> restWith(int index, List<KeyedMessage> inserted) {
        List<KeyedMessage> messages = new ArrayList<>(rest());
        messages.addAll(index, inserted);
        return messages;
    }
}
