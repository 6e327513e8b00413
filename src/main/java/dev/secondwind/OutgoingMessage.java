package dev.secondwind;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * A message to send, with more than a payload.
 *
 * @param id null to have one made
 * @param businessKey what the journal finds the message by, such as an order number
 */
public record OutgoingMessage(
        String topic,
        String routingKey,
        Object payload,
        @Nullable String id,
        @Nullable String businessKey,
        Map<String, Object> headers) {

    public OutgoingMessage {
        Assert.notNull(topic, "topic is null. Use the empty topic to send straight to a queue");
        Assert.notNull(routingKey, "routingKey is null");
        Assert.notNull(payload, "payload is null");
        Assert.isTrue(id == null || !id.isBlank(), "id is blank. Leave it out to have one made");
        Assert.isTrue(businessKey == null || !businessKey.isBlank(), "businessKey is blank");
        headers = Map.copyOf(headers);
    }

    public static OutgoingMessage of(String topic, String routingKey, Object payload) {
        return new OutgoingMessage(topic, routingKey, payload, null, null, Map.of());
    }

    public OutgoingMessage withId(String id) {
        return new OutgoingMessage(topic, routingKey, payload, id, businessKey, headers);
    }

    public OutgoingMessage withBusinessKey(String businessKey) {
        return new OutgoingMessage(topic, routingKey, payload, id, businessKey, headers);
    }

    public OutgoingMessage withHeader(String name, Object value) {
        Assert.notNull(value, () -> "The header '" + name + "' is null");
        Map<String, Object> more = new HashMap<>(headers);
        more.put(name, value);
        return new OutgoingMessage(topic, routingKey, payload, id, businessKey, more);
    }
}
