package dev.secondwind.send;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.SendException.Reason;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.internals.Internals;
import dev.secondwind.publish.DedicatedConnection;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageDeliveryMode;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.core.MessagePropertiesBuilder;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.support.DefaultMessagePropertiesConverter;
import org.springframework.amqp.rabbit.support.MessagePropertiesConverter;
import org.springframework.amqp.rabbit.support.micrometer.RabbitMessageSenderContext;
import org.springframework.amqp.rabbit.support.micrometer.RabbitTemplateObservation;
import org.springframework.amqp.rabbit.support.micrometer.RabbitTemplateObservation.DefaultRabbitTemplateObservationConvention;
import org.springframework.amqp.rabbit.support.micrometer.RabbitTemplateObservationConvention;

/** Makes a message as the application's template would: with its converter, its post-processors and its tracing. */
public final class MessageComposer {

    private static final int NAME_BYTES = 255;

    private final MessagePropertiesConverter wireFormat = new DefaultMessagePropertiesConverter();
    private final RabbitTemplate template;
    private final ObservationRegistry observations;
    private final @Nullable RabbitTemplateObservationConvention convention;

    public MessageComposer(RabbitTemplate template, ObservationRegistry observations) {

        this.template = template;
        this.observations =
                Internals.TEMPLATE_OBSERVATION_ENABLED.<Boolean>get(template) ? observations : ObservationRegistry.NOOP;
        this.convention = Internals.TEMPLATE_OBSERVATION_CONVENTION.find(template);
    }

    SendAddress address(OutgoingMessage outgoing) {
        String id = outgoing.id();
        if (id == null && outgoing.payload() instanceof Message ready) {
            id = ready.getMessageProperties().getMessageId();
        }
        return new SendAddress(
                DedicatedConnection.target(template.getConnectionFactory()),
                id == null || id.isEmpty() ? MessageIds.at(System.currentTimeMillis()) : id,
                outgoing.topic(),
                outgoing.routingKey());
    }

    /** The result shares nothing with the caller, who may change the payload while it waits to be written. */
    Message convert(SendAddress address, OutgoingMessage outgoing) {
        try {
            Message message = outgoing.payload() instanceof Message ready
                    ? new Message(ready.getBody().clone(), copy(ready.getMessageProperties()))
                    : template.getMessageConverter().toMessage(outgoing.payload(), new MessageProperties());
            if (message.getBody() == outgoing.payload()) {
                message = new Message(message.getBody().clone(), message.getMessageProperties());
            }
            MessageProperties properties = message.getMessageProperties();
            properties.setMessageId(address.id());
            outgoing.headers().forEach(properties::setHeader);
            if (outgoing.businessKey() != null) {
                BirthStamp.setBusinessKey(properties, outgoing.businessKey());
            }
            for (MessagePostProcessor processor :
                    requireNonNullElse(template.getBeforePublishPostProcessors(), List.<MessagePostProcessor>of())) {
                if (!(processor instanceof TemplateSends.Recorder)) {
                    message = processor.postProcessMessage(message, null, address.topic(), address.routingKey());
                }
            }
            return message;
        } catch (RuntimeException e) {
            throw address.failure(
                    Reason.UNCONVERTIBLE,
                    "its %s cannot be converted (%s)"
                            .formatted(outgoing.payload().getClass().getName(), StackTraces.headline(e)),
                    0,
                    e);
        }
    }

    /** Starting it writes the trace's headers into the message. */
    Observation observe(SendAddress address, Message message) {
        return observations.isNoop()
                ? Observation.NOOP
                : RabbitTemplateObservation.TEMPLATE_OBSERVATION.start(
                        convention,
                        DefaultRabbitTemplateObservationConvention.INSTANCE,
                        () -> new RabbitMessageSenderContext(
                                message, "messageSender", address.topic(), address.routingKey()),
                        observations);
    }

    /** Refuses here what the client would refuse only once it has spoilt a channel that others use. */
    RawMessage encode(SendAddress address, Message message, BirthStamp birth) {
        MessageProperties properties = message.getMessageProperties();
        properties.setMessageId(address.id());
        birth.stamp(properties);
        try {
            requireShort("topic", address.topic());
            requireShort("routing key", address.routingKey());
            requireShort("id", address.id());
            BasicProperties converted = wireFormat.fromMessageProperties(properties, UTF_8.name());
            RawMessage raw = new RawMessage(
                    converted
                            .builder()
                            .timestamp(requireNonNullElse(
                                    converted.getTimestamp(), Date.from(Instant.ofEpochMilli(birth.at()))))
                            .build(),
                    message.getBody());
            BirthStamp.requireSendable(raw);
            return raw;
        } catch (RuntimeException e) {
            throw address.failure(Reason.INVALID, StackTraces.message(e), 0, e);
        }
    }

    private static void requireShort(String what, String name) {
        if (name.length() > NAME_BYTES / 3 && name.getBytes(UTF_8).length > NAME_BYTES) {
            throw new IllegalArgumentException("its %s is longer than %d bytes".formatted(what, NAME_BYTES));
        }
    }

    private static MessageProperties copy(MessageProperties properties) {
        MessageProperties copy =
                MessagePropertiesBuilder.fromClonedProperties(properties).build();
        // A received message has none.
        copy.setDeliveryMode(requireNonNullElse(properties.getDeliveryMode(), MessageDeliveryMode.PERSISTENT));
        return copy;
    }
}
