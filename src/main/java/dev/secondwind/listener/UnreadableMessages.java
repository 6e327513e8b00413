package dev.secondwind.listener;

import dev.secondwind.envelope.StackTraces;
import dev.secondwind.policy.Causes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.batch.MessageBatch;
import org.springframework.amqp.support.converter.MessageConversionException;

/**
 * Post-processors and de-batching run before the advice, and Spring would requeue their failures for ever or drop the
 * message. These wrappers carry such a failure to the advice in the message's place.
 */
public final class UnreadableMessages {

    private UnreadableMessages() {}

    private static final class Unreadable extends Message {
        private static final long serialVersionUID = 1;

        private final Throwable failure;

        Unreadable(long tag, @Nullable String queue, Throwable failure) {
            super(new byte[0], addressed(new MessageProperties(), tag, queue));
            this.failure = failure;
        }
    }

    /** Throws what kept the message from being read, as a conversion failure, which no retry can mend. */
    static void rethrowIfUnreadable(Message message) {
        if (message instanceof Unreadable unreadable) {
            throw new ListenerExecutionFailedException(
                    "The message could not be read",
                    new MessageConversionException(
                            StackTraces.headline(Causes.unwrap(unreadable.failure)), unreadable.failure),
                    message);
        }
    }

    public static MessagePostProcessor around(List<MessagePostProcessor> processors) {
        return delivered -> {
            long tag = delivered.getMessageProperties().getDeliveryTag();
            String queue = delivered.getMessageProperties().getConsumerQueue();
            try {
                Message message = new Message(delivered.getBody().clone(), delivered.getMessageProperties());
                for (MessagePostProcessor processor : processors) {
                    message = processor.postProcessMessage(message);
                }
                // A processor that builds a new message need not keep the tag, by which we find the delivery.
                addressed(message.getMessageProperties(), tag, queue);
                return message;
            } catch (RuntimeException | Error e) {
                return new Unreadable(tag, queue, e);
            }
        };
    }

    public static BatchingStrategy around(BatchingStrategy strategy) {
        return new BatchingStrategy() {
            @Override
            public boolean canDebatch(MessageProperties properties) {
                return strategy.canDebatch(properties);
            }

            @Override
            public void deBatch(Message batch, Consumer<Message> consumer) {
                long tag = batch.getMessageProperties().getDeliveryTag();
                String queue = batch.getMessageProperties().getConsumerQueue();
                List<Message> parts = new ArrayList<>();
                try {
                    strategy.deBatch(batch, parts::add);
                    parts.forEach(part -> addressed(part.getMessageProperties(), tag, queue));
                } catch (RuntimeException | Error e) {
                    parts = List.of(new Unreadable(tag, queue, e));
                }
                parts.forEach(consumer);
            }

            @Override
            public @Nullable MessageBatch addToBatch(
                    @Nullable String exchange, @Nullable String routingKey, Message message) {
                return strategy.addToBatch(exchange, routingKey, message);
            }

            @Override
            public @Nullable Date nextRelease() {
                return strategy.nextRelease();
            }

            @Override
            public Collection<MessageBatch> releaseBatches() {
                return strategy.releaseBatches();
            }
        };
    }

    private static MessageProperties addressed(MessageProperties properties, long tag, @Nullable String queue) {
        properties.setDeliveryTag(tag);
        if (queue != null) {
            properties.setConsumerQueue(queue);
        }
        return properties;
    }

    static boolean isUnreadable(Message message) {
        return message instanceof Unreadable;
    }

    /** On a queue that we leave alone, the container gets the failure as it was. */
    static void rethrowAsItWas(Message message) throws Throwable {
        if (message instanceof Unreadable unreadable) {
            throw unreadable.failure;
        }
    }
}
