package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.secondwind.rig.Client;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.annotation.RabbitHandler;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;

/** An old instance in a rolling deploy. */
class UnknownTypeTest extends ListenerTest {

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes(@JsonSubTypes.Type(value = Card.class, name = "card"))
    interface Payment {}

    record Card() implements Payment {}

    enum Speed {
        STANDARD
    }

    record Order(int amount, Speed speed, Payment payment) {}

    record Refund(int amount) {}

    @RabbitListener(queues = "${test.queue}")
    static class Old {
        @RabbitHandler
        void on(Order order) {}
    }

    @Test
    void aTypeThatANewerInstanceMayKnowIsRetriedAndAMalformedBodyIsNot() {
        start(application().beans(new Old(), new JacksonJsonMessageConverter("*")));
        String order = Order.class.getName();

        send("no class", "shop.Voucher", "{}");
        send("no handler", Refund.class.getName(), "{'amount':1}");
        send("no subtype", order, "{'amount':1,'payment':{'kind':'wallet'}}");
        send("no constant", order, "{'amount':1,'speed':'EXPRESS'}");
        send("not json", order, "{not json");
        send("not a number", order, "{'amount':'many'}");
        send("no kind", order, "{'amount':1,'payment':{}}");

        assertThat(awaitAlerts(7).stream()
                        .collect(Collectors.toMap(
                                letter -> letter.properties().getMessageId(),
                                letter ->
                                        letter.reason() + " " + letter.history().size())))
                .isEqualTo(Map.of(
                        "no class",
                        "exhausted 3",
                        "no handler",
                        "exhausted 3",
                        "no subtype",
                        "exhausted 3",
                        "no constant",
                        "exhausted 3",
                        "not json",
                        "fatal 1",
                        "not a number",
                        "fatal 1",
                        "no kind",
                        "fatal 1"));
    }

    private void send(String id, String type, String json) {
        client.publish(
                "",
                queue,
                Client.persistent()
                        .messageId(id)
                        .contentType("application/json")
                        .headers(Map.of("__TypeId__", type))
                        .build(),
                json.replace('\'', '"').getBytes(UTF_8));
    }
}
