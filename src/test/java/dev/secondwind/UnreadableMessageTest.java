package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Positive;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.rabbit.annotation.RabbitHandler;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.annotation.RabbitListenerConfigurer;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.util.Assert;
import org.springframework.validation.beanvalidation.LocalValidatorFactoryBean;

/** Failures that no retry can mend. */
class UnreadableMessageTest extends FailureTest {

    record Order(@Positive int amount) {}

    static class Orders {
        final List<Order> handled = new CopyOnWriteArrayList<>();

        @RabbitListener(queues = "${test.queue}")
        void on(@Valid @Payload Order order) {
            handled.add(order);
        }
    }

    @RabbitListener(queues = "${test.queue}.typed")
    static class OnlyNumbers {
        @RabbitHandler
        void on(Integer number) {}
    }

    static class Setup {
        private static final MessagePostProcessor PICKY = message -> {
            Assert.state(!Calls.text(message).contains("13"), "unlucky");
            return message;
        };

        @Bean
        ContainerCustomizer<SimpleMessageListenerContainer> simple() {
            return container -> container.setAfterReceivePostProcessors(PICKY);
        }

        @Bean
        ContainerCustomizer<DirectMessageListenerContainer> direct() {
            return container -> container.setAfterReceivePostProcessors(PICKY);
        }

        @Bean
        RabbitListenerConfigurer validating(LocalValidatorFactoryBean validator) {
            return registrar -> registrar.setValidator(validator);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void goesStraightToTheDeadLetterQueueWithItsOriginalBytes(String type) {
        String typed = queue + ".typed";
        client.declare(queue);
        client.declare(typed);
        Orders orders = new Orders();
        var context = retrying("spring.rabbitmq.listener.type=" + type, "secondwind.defaults.delays=1h")
                .classes(Setup.class)
                .beans(orders, new OnlyNumbers(), new JacksonJsonMessageConverter())
                .start();
        List<String> bad = List.of("{not json", "{\"amount\":-1}", "{\"amount\":13}");
        BasicProperties.Builder json = Client.persistent().contentType("application/json");
        Map<String, Object> death =
                Map.of("x-death", List.of(Map.of("queue", "elsewhere", "reason", "expired", "count", 1L)));

        for (Map<String, Object> headers : List.of(Map.<String, Object>of(), death)) {
            bad.forEach(text -> publish(json.headers(headers), text));
            client.publish("", typed, json.build(), "{}".getBytes(UTF_8));
        }
        publish(json, "{\"amount\":1}");

        awaitAlert(8);
        assertThat(alerts).extracting(DeadLetter::reason).containsOnly("fatal");
        assertThat(client.take(dlq, 6))
                .extracting(Client::text)
                .containsExactlyInAnyOrderElementsOf(
                        Stream.concat(bad.stream(), bad.stream()).toList());
        assertThat(client.take(typed + ".dlq", 2)).extracting(Client::text).containsOnly("{}");
        await().untilAsserted(() -> assertThat(orders.handled).containsExactly(new Order(1)));
        assertAllAcked(context, queue, typed);
    }
}
