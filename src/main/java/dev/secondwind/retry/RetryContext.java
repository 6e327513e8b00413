package dev.secondwind.retry;

import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.queue.ListenerCallbacks;
import java.util.function.BiConsumer;
import org.springframework.amqp.core.Message;

/**
 * What the application gives the retries of one container.
 *
 * @param declares whether we may declare queues
 * @param onParked hears of each message that is parked, on the thread of the failure
 */
public record RetryContext(
        ApplicationInstance instance,
        ListenerCallbacks callbacks,
        boolean declares,
        BiConsumer<Message, Throwable> onParked) {}
