package dev.secondwind.journal.write;

/**
 * Records what an operator did to a parked or waiting message. The bean exists only while the journal is on. Calls
 * neither block nor throw.
 */
public interface OperatorEvents {

    /**
     * The message was confirmed back into its queue.
     *
     * @param queue the consumer's queue, not the dead-letter queue
     * @param startedAt epoch milliseconds from before it was published, as its consumer may be quicker than the confirm
     * @param by who asked for it
     */
    void replayed(String queue, String messageId, long startedAt, String by);

    /** The message was removed for good. */
    void discarded(String queue, String messageId, String by);

    /** A waiting retry was moved to the dead-letter queue. */
    void parked(String queue, String messageId, String by);

    /** A waiting retry was confirmed into its queue. The parameters are those of {@link #replayed}. */
    void ranNow(String queue, String messageId, long startedAt, String by);

    /** An exported message was confirmed into the dead-letter queue. */
    void imported(String queue, String messageId, long startedAt, String by);
}
