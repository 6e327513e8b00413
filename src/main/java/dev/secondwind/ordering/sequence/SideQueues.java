package dev.secondwind.ordering.sequence;

/** What the sequencing asks of the broker. Neither method blocks, nor calls back before it has returned. */
public interface SideQueues {

    /** Tries until the broker has confirmed the batch, and then runs {@code stored} under the sequencing's lock. */
    void publish(WaitingBatch batch, SideQueue to, Runnable stored);

    void readBacklog(boolean on);
}
