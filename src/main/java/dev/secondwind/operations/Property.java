package dev.secondwind.operations;

import com.rabbitmq.client.AMQP.BasicProperties;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One of a message's properties other than its headers, under its name in the management UI. */
record Property(
        String name,
        Function<BasicProperties, @Nullable Object> getter,
        BiConsumer<BasicProperties.Builder, Object> setter) {

    static final List<Property> ALL = List.of(
            new Property("message_id", BasicProperties::getMessageId, (to, value) -> to.messageId(text(value))),
            new Property(
                    "correlation_id", BasicProperties::getCorrelationId, (to, value) -> to.correlationId(text(value))),
            new Property("type", BasicProperties::getType, (to, value) -> to.type(text(value))),
            new Property("content_type", BasicProperties::getContentType, (to, value) -> to.contentType(text(value))),
            new Property(
                    "content_encoding",
                    BasicProperties::getContentEncoding,
                    (to, value) -> to.contentEncoding(text(value))),
            new Property("timestamp", BasicProperties::getTimestamp, (to, value) -> to.timestamp((Date) value)),
            new Property(
                    "delivery_mode", BasicProperties::getDeliveryMode, (to, value) -> to.deliveryMode((Integer) value)),
            new Property("priority", BasicProperties::getPriority, (to, value) -> to.priority((Integer) value)),
            new Property("expiration", BasicProperties::getExpiration, (to, value) -> to.expiration(text(value))),
            new Property("reply_to", BasicProperties::getReplyTo, (to, value) -> to.replyTo(text(value))),
            new Property("app_id", BasicProperties::getAppId, (to, value) -> to.appId(text(value))),
            new Property("user_id", BasicProperties::getUserId, (to, value) -> to.userId(text(value))),
            new Property("cluster_id", BasicProperties::getClusterId, (to, value) -> to.clusterId(text(value))));

    /** Those that are set. */
    static Map<String, Object> values(BasicProperties properties) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (Property property : ALL) {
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
