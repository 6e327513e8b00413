package dev.secondwind;

import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/**
 * A bean that decides what configuration cannot express. Such beans are asked in their order, on the listener's thread,
 * about each failure that is no {@link Verdict} itself. One that throws is logged and passed over.
 */
@FunctionalInterface
public interface FailurePolicy {

    /**
     * Returns null to leave the decision to the next bean, and in the end to the configuration.
     *
     * @param message as the listener got it; its properties name the consumer queue
     * @param attempt the delivery that failed, from 1
     */
    @Nullable
    Verdict judge(Message message, int attempt, Throwable failure);
}
