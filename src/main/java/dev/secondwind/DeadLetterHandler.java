package dev.secondwind;

/**
 * A bean that hears of each dead letter from the queues that its application listens to, to raise an alarm or to
 * compensate.
 *
 * <p>It is called at least once, on one instance, so it must be idempotent. If it throws, it is called again later
 * until it succeeds. Calls come from one thread. The message stays in the dead-letter queue either way.
 */
@FunctionalInterface
public interface DeadLetterHandler {

    void handle(DeadLetter letter) throws Exception;
}
