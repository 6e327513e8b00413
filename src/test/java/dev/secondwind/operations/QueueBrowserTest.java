package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.MessageBatch;
import dev.secondwind.operations.browse.QueueBrowser;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.ConfigurableApplicationContext;

class QueueBrowserTest extends OperatorTest {

    @Test
    void removingOutOfOrderNeverTakesAMessageInBetween() {
        fill(8);
        ConfigurableApplicationContext context = onlooker().start();
        Broker broker = context.getBean(Brokers.class).of(context.getBean(ConnectionFactory.class));
        try (AdminChannels admin = new AdminChannels(broker.factory());
                QueueBrowser browser = new QueueBrowser(
                        broker, admin, new BrowsableQueue(dlq, false, BrowsableQueue.NEVER_COPIED, true), 8)) {
            MessageBatch batch = browser.next();
            batch.remove(List.of(batch.messages().get(5)));
            batch.remove(List.of(batch.messages().get(0), batch.messages().get(2)));
        }

        assertThat(drain(dlq)).containsExactlyInAnyOrder("m1", "m3", "m4", "m6", "m7");
    }
}
