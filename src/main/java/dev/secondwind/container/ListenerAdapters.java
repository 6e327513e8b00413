package dev.secondwind.container;

import com.rabbitmq.client.Channel;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.Delivery;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.internals.Internals;
import dev.secondwind.listener.AsyncResults;
import dev.secondwind.listener.ListenerCall;
import dev.secondwind.listener.ReplySender;
import dev.secondwind.policy.Causes;
import dev.secondwind.queue.FailureLog;
import dev.secondwind.retry.ChannelRetries;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Address;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.listener.adapter.InvocationResult;
import org.springframework.amqp.listener.adapter.ReplyFailureException;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.batch.SimpleBatchingStrategy;
import org.springframework.amqp.rabbit.listener.MethodRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.adapter.BatchMessagingMessageListenerAdapter;
import org.springframework.amqp.rabbit.listener.adapter.MessagingMessageListenerAdapter;
import org.springframework.amqp.rabbit.listener.api.RabbitListenerErrorHandler;
import org.springframework.amqp.support.converter.MessageConversionException;

/**
 * Spring's listener adapters, with the two failures that never reach an advice: an async result's, and that of one
 * message in a batch that cannot be converted. Without these the gate would still see the reject, but not its cause.
 */
@SuppressWarnings("removal") // The adapters' own signatures use the types that are to move.
final class ListenerAdapters {

    private ListenerAdapters() {}

    static void install(MethodRabbitListenerEndpoint endpoint) {
        Object provider = Internals.ADAPTER_PROVIDER.get(endpoint);
        if (provider.getClass().getEnclosingClass() == MethodRabbitListenerEndpoint.class) {
            endpoint.setAdapterProvider((batch, bean, method, returnExceptions, errorHandler, batching) -> batch
                    ? new Batch(bean, method, returnExceptions, errorHandler, batching)
                    : new Single(bean, method, returnExceptions, errorHandler));
        }
    }

    /** Null in a container that we leave alone, whose replies go as Spring sends them. */
    private static @Nullable ConsumerChannel coveredChannel(@Nullable Channel channel) {
        GatedChannel gated = GatedChannel.behind(channel);
        ChannelRetries retries = GatedChannel.retriesOf(channel);
        return gated != null && retries != null && !gated.container().queues().isEmpty() ? retries.channel() : null;
    }

    private static final class Single extends MessagingMessageListenerAdapter {

        private static final InvocationResult NO_RESULT = new InvocationResult(null, null, null, null, null);

        /** Whether the method takes its payload alone, so that nobody can tell when the headers are mapped. */
        private final boolean payloadOnly;

        private final ReplySender replies = new ReplySender();
        private final Map<String, FailureLog> lateFailures = new ConcurrentHashMap<>();

        Single(
                @Nullable Object bean,
                @Nullable Method method,
                boolean returnExceptions,
                @Nullable RabbitListenerErrorHandler errorHandler) {
            super(bean, method, returnExceptions, errorHandler);
            this.payloadOnly = method != null
                    && errorHandler == null
                    && method.getParameterCount() == 1
                    && !org.springframework.messaging.Message.class.isAssignableFrom(method.getParameterTypes()[0]);
        }

        @Override
        protected org.springframework.messaging.Message<?> toMessagingMessage(Message message) {
            return payloadOnly ? LazyHeaders.of(message, messagingMessageConverter) : super.toMessagingMessage(message);
        }

        @Override
        protected InvocationResult invokeHandler(
                @Nullable Channel channel,
                org.springframework.messaging.Message<?> message,
                boolean batch,
                Message... sources) {
            return isAsyncReplies()
                    ? AsyncResults.follow(() -> call(channel, message, sources[0]), false)
                    : call(channel, message, sources[0]);
        }

        /** As Spring does it, less the stack and the method's signature that it builds for its wrapper at each failure. */
        private InvocationResult call(
                @Nullable Channel channel, org.springframework.messaging.Message<?> message, Message source) {
            try {
                return getHandlerAdapter().invoke(message, source, channel, source.getMessageProperties());
            } catch (Exception e) {
                ListenerCall call = ListenerCall.current();
                if (call != null && call.queue() == null) {
                    throw new org.springframework.amqp.rabbit.support.ListenerExecutionFailedException(
                            "Listener method '" + getHandlerAdapter().getMethodAsString(message.getPayload())
                                    + "' threw exception",
                            e,
                            source);
                }
                Failure failure = new Failure("The listener threw an exception", e, source);
                if (call != null
                        && errorHandler == null
                        && !returnExceptions
                        && !isAsyncReplies()
                        && call.takes(this, source, failure)) {
                    return NO_RESULT;
                }
                throw failure;
            }
        }

        @Override
        protected void doHandleResult(
                InvocationResult result, Message request, @Nullable Channel channel, @Nullable Object source) {
            ConsumerChannel covered = coveredChannel(channel);
            if (covered == null) {
                super.doHandleResult(result, request, channel, source);
            } else {
                ReplySender.send(covered, () -> super.doHandleResult(result, request, channel, source));
            }
        }

        @Override
        protected void doPublish(Channel channel, Address replyTo, Message reply) throws IOException {
            ConsumerChannel covered = coveredChannel(channel);
            if (covered != null) {
                replies.requireAccepted(covered, replyTo);
            }
            super.doPublish(channel, replyTo, reply);
        }

        /** A reply that was to report a failure does not mean that the work was done, so the failure itself counts. */
        @Override
        protected void handleException(
                Message request,
                @Nullable Channel channel,
                org.springframework.messaging.@Nullable Message<?> message,
                ListenerExecutionFailedException failure)
                throws Exception {
            try {
                super.handleException(request, channel, message, failure);
            } catch (ReplyFailureException e) {
                throw coveredChannel(channel) == null ? e : failure;
            }
        }

        @Override
        protected void asyncFailure(
                Message request, @Nullable Channel channel, Throwable thrown, @Nullable Object source) {
            GatedChannel gated = GatedChannel.behind(channel);
            ChannelRetries retries = GatedChannel.retriesOf(channel);
            Delivery delivery = retries == null
                    ? null
                    : retries.channel()
                            .gate()
                            .find(request.getMessageProperties().getDeliveryTag());
            if (gated == null || retries == null || (delivery != null && !delivery.isCovered())) {
                super.asyncFailure(request, channel, thrown, source);
                return;
            }
            try {
                // The listener's own error handler may still make a success of it.
                handleException(
                        request,
                        channel,
                        (org.springframework.messaging.Message<?>) source,
                        new Failure("The listener's result failed", thrown, request));
            } catch (Exception e) {
                if (delivery != null) {
                    retries.failures()
                            .fail(delivery, gated.container().listener().report(e));
                } else {
                    // It timed out, or its channel closed. Spring would log the body, and reject a tag that is settled.
                    String queue = String.valueOf(request.getMessageProperties().getConsumerQueue());
                    lateFailures.computeIfAbsent(queue, FailureLog::new).failedAfterSettling(Causes.unwrap(e));
                }
            }
        }
    }

    private static final class Batch extends BatchMessagingMessageListenerAdapter {

        private final BatchingStrategy batching;

        Batch(
                @Nullable Object bean,
                @Nullable Method method,
                boolean returnExceptions,
                @Nullable RabbitListenerErrorHandler errorHandler,
                @Nullable BatchingStrategy batching) {
            super(bean, method, returnExceptions, errorHandler, batching);
            this.batching = batching != null ? batching : new SimpleBatchingStrategy(0, 0, 0);
        }

        @Override
        protected InvocationResult invokeHandler(
                @Nullable Channel channel,
                org.springframework.messaging.Message<?> message,
                boolean batch,
                Message... sources) {
            if (isAsyncReplies()) {
                return AsyncResults.follow(() -> super.invokeHandler(channel, message, batch, sources), true);
            }
            InvocationResult result = super.invokeHandler(channel, message, batch, sources);
            Object value = result.getReturnValue();
            if (batch && value != null && !AsyncResults.isAsync(value) && coveredChannel(channel) != null) {
                // Spring's own refusal could not be told from a failure of the work.
                throw new ReplyFailureException(
                        "No reply", null, new IllegalStateException("A batch listener cannot reply. Make it void"));
            }
            return result;
        }

        @Override
        protected org.springframework.messaging.Message<?> toMessagingMessage(Message message) {
            try {
                boolean whole = messagingMessageConverter.isMessageList()
                        || batching.canDebatch(message.getMessageProperties());
                return whole ? super.toMessagingMessage(message) : LazyHeaders.of(message, messagingMessageConverter);
            } catch (RuntimeException e) {
                ListenerCall call = ListenerCall.current();
                // Spring leaves a message out for this one exception, and fails the whole batch for any other.
                throw call != null && call.leftOut(message, e) && !(e instanceof MessageConversionException)
                        ? new MessageConversionException(StackTraces.headline(e), e)
                        : e;
            }
        }
    }

    /** The wrapper that error handlers expect. It has no stack of its own, which would add nothing to its cause's. */
    private static final class Failure
            extends org.springframework.amqp.rabbit.support.ListenerExecutionFailedException {
        private static final long serialVersionUID = 1;

        Failure(String text, Throwable cause, Message request) {
            super(text, cause, request);
        }

        @Override
        public synchronized Throwable fillInStackTrace() {
            return this;
        }
    }
}
