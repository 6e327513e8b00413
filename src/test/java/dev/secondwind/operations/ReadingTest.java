package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.broker.Brokers;
import dev.secondwind.control.Wire;
import dev.secondwind.operations.Reading.Batch;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.ConfigurableApplicationContext;

class ReadingTest extends OperatorTest {

    @Test
    void removingOutOfOrderNeverTakesAMessageInBetween() {
        fill(8);
        ConfigurableApplicationContext context = onlooker().start();
        try (Wire wire = new Wire(context.getBean(Brokers.class).of(context.getBean(ConnectionFactory.class)));
                Reading reading = new Reading(wire, dlq, 8, Duration.ofSeconds(10))) {
            Batch batch = reading.next();
            batch.remove(List.of(batch.messages().get(5)));
            batch.remove(List.of(batch.messages().get(0), batch.messages().get(2)));
        }

        assertThat(drain(dlq)).containsExactlyInAnyOrder("m1", "m3", "m4", "m6", "m7");
    }
}
