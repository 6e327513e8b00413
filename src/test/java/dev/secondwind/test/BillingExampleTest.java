package dev.secondwind.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** The example of docs/testing.md. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.NONE,
        properties = {
            "spring.config.name=none", "spring.main.banner-mode=off",
            "secondwind.consumers.billing.topic=orders", "secondwind.consumers.billing.delays=1m, 10m, 1h"
        })
@DirtiesContext
@Import(FastRetries.class)
class BillingExampleTest {

    static {
        // Boot would reset the log that the tests beside this one read.
        System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
    }

    @Autowired
    RabbitTemplate rabbit;

    @Autowired
    FastRetries retries;

    @Test
    void anOrderThatCannotBeBilledIsParked() {
        rabbit.convertAndSend("orders", "order.placed", "order-17");

        DeadLetter letter = retries.awaitDeadLetter("orders.billing");

        assertThat(letter.exceptionMessage()).isEqualTo("The card was declined");
        assertThat(letter.history()).hasSize(4);
    }

    @DynamicPropertySource
    static void broker(DynamicPropertyRegistry properties) {
        Rabbit broker = BrokerTest.broker();
        broker.management().createVhost("example");
        properties.add("spring.rabbitmq.addresses", () -> Rabbit.HOST + ":" + broker.amqpPort());
        properties.add("spring.rabbitmq.virtual-host", () -> "example");
    }

    @Configuration
    @EnableAutoConfiguration
    static class Billing {
        @RabbitListener(queues = "orders.billing")
        void bill(String order) {
            throw new IllegalStateException("The card was declined");
        }
    }
}
