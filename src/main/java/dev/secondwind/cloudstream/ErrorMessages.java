package dev.secondwind.cloudstream;

import static java.util.Objects.requireNonNull;

import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.cloud.function.context.FunctionCatalog;
import org.springframework.context.ApplicationContext;
import org.springframework.integration.amqp.support.DefaultAmqpHeaderMapper;
import org.springframework.integration.channel.AbstractSubscribableChannel;
import org.springframework.integration.context.IntegrationContextUtils;
import org.springframework.messaging.MessageHandlingException;
import org.springframework.messaging.support.ErrorMessage;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.util.StringUtils;

/** Tells a binding's error handler and the global error channel when a message is given up on, as the binder would have. */
final class ErrorMessages implements BiConsumer<Message, Throwable> {

    private static final Log log = LogFactory.getLog(ErrorMessages.class);

    private final @Nullable Consumer<Object> handler;
    private final @Nullable AbstractSubscribableChannel global;
    private final DefaultAmqpHeaderMapper headers = DefaultAmqpHeaderMapper.inboundMapper();
    private final RateLimitedLog storm = new RateLimitedLog(log::warn);

    ErrorMessages(ApplicationContext context, @Nullable String handlerDefinition) {
        String name = IntegrationContextUtils.ERROR_CHANNEL_BEAN_NAME;
        this.handler = StringUtils.hasText(handlerDefinition)
                ? context.getBean(FunctionCatalog.class).lookup(Consumer.class, handlerDefinition)
                : null;
        this.global = context.containsBean(name) && context.getBean(name) instanceof AbstractSubscribableChannel channel
                ? channel
                : null;
    }

    @Override
    public void accept(Message message, Throwable failure) {
        // Spring's own subscriber would only log each one again, with its body.
        boolean subscribed = global != null && global.getSubscriberCount() > 1;
        if (handler == null && !subscribed) {
            return;
        }
        try {
            var original = MessageBuilder.withPayload(message.getBody().clone())
                    .copyHeaders(headers.toHeadersFromRequest(message.getMessageProperties()))
                    .build();
            ErrorMessage error = new ErrorMessage(new MessageHandlingException(original, failure), original);
            if (handler != null) {
                handler.accept(error);
            }
            if (subscribed) {
                requireNonNull(global).send(error);
            }
        } catch (RuntimeException | Error e) {
            storm.log(
                    "failures of a binding's error handler",
                    () -> "A binding's error handler failed; the message is parked all the same: "
                            + StackTraces.headline(e),
                    () -> StackTraces.render(e));
        }
    }
}
