package dev.secondwind.container;

import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.support.AmqpHeaderMapper;
import org.springframework.amqp.support.converter.MessageConversionException;
import org.springframework.amqp.support.converter.MessagingMessageConverterAdapter;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.support.MessageBuilder;

/** A converted message whose headers are mapped when first read. That mapping is most of a call's cost, and most listeners read none. */
final class LazyHeaders implements org.springframework.messaging.Message<Object> {

    private final Object payload;
    private final MessageProperties properties;
    private final AmqpHeaderMapper mapper;
    private volatile @Nullable MessageHeaders headers;

    private LazyHeaders(Object payload, MessageProperties properties, AmqpHeaderMapper mapper) {
        this.payload = payload;
        this.properties = properties;
        this.mapper = mapper;
    }

    static org.springframework.messaging.Message<?> of(Message message, MessagingMessageConverterAdapter converter) {
        Object converted = converter.extractPayload(message);
        if (converted == null) {
            throw new MessageConversionException("The message converter returned null");
        }
        MessageProperties properties = message.getMessageProperties();
        AmqpHeaderMapper mapper = converter.getHeaderMapper();
        return converted instanceof org.springframework.messaging.Message<?> whole
                ? MessageBuilder.fromMessage(whole)
                        .copyHeadersIfAbsent(mapper.toHeaders(properties))
                        .build()
                : new LazyHeaders(converted, properties, mapper);
    }

    @Override
    public Object getPayload() {
        return payload;
    }

    @Override
    public MessageHeaders getHeaders() {
        MessageHeaders mapped = headers;
        if (mapped == null) {
            mapped = MessageBuilder.withPayload(payload)
                    .copyHeadersIfAbsent(mapper.toHeaders(properties))
                    .build()
                    .getHeaders();
            headers = mapped;
        }
        return mapped;
    }
}
