package dev.secondwind.bench;

/** A peer's consumer, which lives through all rounds and consumes only during its own. */
interface Worker extends AutoCloseable {

    void start(int messages) throws Exception;

    /** Closes the consuming channels, which returns any unsettled delivery to the queue. */
    void stop() throws Exception;

    @Override
    void close();
}
