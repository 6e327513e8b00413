package dev.secondwind.operations.search;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One of a message's properties other than its headers, under its name in the management UI. */
public record AmqpProperty(
        String name,
        Function<BasicProperties, @Nullable Object> getter,
        BiConsumer<BasicProperties.Builder, Object> setter) {

    public static final List<AmqpProperty> ALL = List.of(
            new AmqpProperty("message_id", BasicProperties::getMessageId, (to, value) -> to.messageId(text(value))),
            new AmqpProperty(
                    "correlation_id", BasicProperties::getCorrelationId, (to, value) -> to.correlationId(text(value))),
            new AmqpProperty("type", BasicProperties::getType, (to, value) -> to.type(text(value))),
            new AmqpProperty(
                    "content_type", BasicProperties::getContentType, (to, value) -> to.contentType(text(value))),
            new AmqpProperty(
                    "content_encoding",
                    BasicProperties::getContentEncoding,
                    (to, value) -> to.contentEncoding(text(value))),
            new AmqpProperty("timestamp", BasicProperties::getTimestamp, (to, value) -> to.timestamp((Date) value)),
            new AmqpProperty(
                    "delivery_mode", BasicProperties::getDeliveryMode, (to, value) -> to.deliveryMode((Integer) value)),
            new AmqpProperty("priority", BasicProperties::getPriority, (to, value) -> to.priority((Integer) value)),
            new AmqpProperty("expiration", BasicProperties::getExpiration, (to, value) -> to.expiration(text(value))),
            new AmqpProperty("reply_to", BasicProperties::getReplyTo, (to, value) -> to.replyTo(text(value))),
            new AmqpProperty("app_id", BasicProperties::getAppId, (to, value) -> to.appId(text(value))),
            new AmqpProperty("user_id", BasicProperties::getUserId, (to, value) -> to.userId(text(value))),
            new AmqpProperty("cluster_id", BasicProperties::getClusterId, (to, value) -> to.clusterId(text(value))));

    /** Those that are set. */
    public static Map<String, Object> values(BasicProperties properties) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (AmqpProperty property : ALL) {
            Object value = property.getter.apply(properties);
            if (value != null) {
                values.put(property.name, value);
            }
        }
        return values;
    }

    private static String text(Object value) {
        return (String) value;
    }
}
