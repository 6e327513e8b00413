package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.broker.Brokers;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.QueueBrowser;
import dev.secondwind.rig.App;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.ConfigurableApplicationContext;

/** Operations as a broker user with limits. */
class ChannelLimitTest extends OperatorTest {

    private static App as(String user, App app) {
        return app.properties("spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user);
    }

    private String userWithChannels(int channels) {
        String user = newUser(".*", ".*", ".*");
        management.put(Map.of("value", channels), "user-limits", user, "max-channels");
        return user;
    }

    private List<String> connectionNames() {
        return management.connections(vhost).stream()
                .map(one ->
                        one.path("client_properties").path("connection_name").asString(""))
                .toList();
    }

    @Test
    void theyOpenAConnectionOfTheirOwnOnFirstUseAndCloseItWithTheApplication() {
        fill(3);
        ConfigurableApplicationContext context = consumer().start();
        await().until(() -> connectionNames().size() >= 2);
        assertThat(connectionNames()).doesNotContain("secondwind-operations");

        search(context.getBean(DeadLetterOperations.class), Selection.ALL);

        await().until(() -> connectionNames().contains("secondwind-operations"));
        context.close();
        await().until(() -> !connectionNames().contains("secondwind-operations"));
    }

    @Test
    void aSelectiveJobOfManyBatchesStaysWithinTheLimitAndLeavesTheListenersConnected() {
        // More batches of 1,000 than there may be channels.
        client.declare(dlq, Map.of("x-queue-type", "classic"));
        client.publish("", dlq, 8, i -> properties("m" + i), i -> new byte[1]);
        client.publish("", dlq, 40_000, i -> properties("n" + i), i -> new byte[1]);
        listener.broken = false;
        ConfigurableApplicationContext context =
                as(userWithChannels(32), consumer()).start();
        var listeners =
                context.getBean(ConnectionFactory.class).createConnection().getDelegate();

        assertEnded(
                run(
                        context.getBean(DeadLetterOperations.class),
                        Request.of(Action.REPLAY, Selection.ofIds("m1", "n39999"))),
                State.DONE,
                2);

        await().until(() -> listener.calls.size() == 2);
        assertThat(listeners.isOpen()).isTrue();
        assertThat(client.depth(dlq)).isEqualTo(40_006);
    }

    @Test
    void aReadingOfManyBatchesHasAtMostTwoConsumersAndKeepsTheOrder() {
        fill(400);
        ConfigurableApplicationContext context = onlooker().start();
        var broker = context.getBean(Brokers.class).of(context.getBean(ConnectionFactory.class));
        OperationsConnection connection = new OperationsConnection(broker.factory());
        closeAfter(() -> connection.stop().join());
        try (AdminChannels admin = connection.admin();
                QueueBrowser browser = new QueueBrowser(
                        broker, admin, new BrowsableQueue(dlq, false, BrowsableQueue.NEVER_COPIED, true), 4)) {
            while (browser.next() != null) {
                if (browser.read() == 300) {
                    await().until(() -> management.list("consumers", vhost).size(), all -> all >= 2 && all <= 3);
                }
            }
        }

        assertThat(drain(dlq)).isEqualTo(ids(400));
    }

    @Test
    void aQueueThatTheUserMayNotAskAboutIsNamedAndNotTakenForEmpty() {
        assumeTrue(rabbit.version().compareTo("4.3") >= 0, "Older brokers answer a passive declare from anyone");
        fill(3);
        String allowed = "secondwind\\..*|.*\\.paused|^" + queue + "$";
        DeadLetterOperations operations = operations(as(newUser(allowed, allowed, allowed), onlooker()));

        assertThat(operations.queues().get(0).problem()).contains(dlq, "permission");
    }

    private static BasicProperties properties(String id) {
        return new BasicProperties.Builder().messageId(id).build();
    }
}
