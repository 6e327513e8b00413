package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.rig.Client;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.RabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.context.ConfigurableApplicationContext;

/** Operations on the queues that the starter declares, while policies and listeners come and go. */
class OwnQueuesTest extends OperatorTest {

    private void park(int count) {
        client.publish(
                "", queue, count, i -> Client.persistent().messageId("m" + i).build(), i -> new byte[1]);
        client.awaitDepth(dlq, count);
    }

    private List<String> refs(DeadLetterOperations operations) {
        return operations.search(queue, Selection.ALL, 1_000, null).messages().stream()
                .map(Row::ref)
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void underADeliveryLimitThatComesLaterEverySearchAndEveryCountHasThemAll(boolean listening) {
        ConfigurableApplicationContext context = consumer().start();
        park(200);
        if (!listening) {
            context.close();
        }
        DeadLetterOperations operations = operations(onlooker());
        List<String> first = refs(operations);
        management.setPolicy(vhost, "limit", "^" + dlq + "$", Map.of("delivery-limit", 3));

        CompletableFuture<Void> searches = CompletableFuture.runAsync(() -> {
            for (int look = 0; look < 9; look++) {
                assertThat(refs(operations)).isEqualTo(first);
            }
        });
        while (!searches.isDone()) {
            assertThat(operations.queues().get(0).deadLetters()).isEqualTo(200);
        }

        searches.join();
        assertThat(first).hasSize(200);
        assertSameIds(drain(dlq), ids(200));
    }

    @Test
    void aRetryThatIsLookedAtPastADeliveryLimitStillWaits() {
        management.setPolicy(vhost, "limit", ".*", Map.of("delivery-limit", 5));
        DeadLetterOperations operations = operations(consumer("secondwind.defaults.delays=10m"));
        client.publish(queue, "patient");
        client.awaitDepth(queue + ".retry.10m", 1);
        Supplier<List<Instant>> due = () -> operations.waiting(queue, Selection.ALL, 10, null).messages().stream()
                .map(Row::at)
                .toList();
        List<Instant> first = due.get();

        for (int look = 0; look < 8; look++) {
            await().until(due::get, first::equals);
        }

        assertThat(first).hasSize(1);
        assertThat(client.depth(queue + ".retry.10m"))
                .as("the limit sent it back")
                .isZero();
        assertThat(listener.calls).containsExactly("patient#1");
    }

    @Test
    void whatAPolicyDeletesIsInTheSummaryOfEveryInstanceWithTheCommandThatStopsIt() {
        consumer().start();
        park(3);
        DeadLetterOperations operations = operations(onlooker());
        assertThat(operations.queues().get(0).warnings()).isEmpty();

        management.setPolicy(vhost, "short", "\\.dlq$", Map.of("max-length", 1, "overflow", "drop-head"));

        await().untilAsserted(() -> assertThat(operations.queues().get(0).warnings())
                .singleElement()
                .satisfies(warning -> {
                    assertThat(warning.deleted()).isEqualTo(2);
                    assertThat(warning.text()).contains(dlq, "length limit");
                    assertThat(warning.command()).startsWith("rabbitmqctl set_policy -p " + vhost);
                }));
    }

    @Test
    void aListenerThatIsRemovedLeavesItsDeadLettersWithinReachUntilNothingIsLeft() {
        client.declare(queue);
        ConfigurableApplicationContext context = app(
                        "secondwind.defaults.delays=none", "secondwind.dead-letters.unlimited=" + queue)
                .start();
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        RabbitListenerEndpointRegistry registry = context.getBean(RabbitListenerEndpointRegistry.class);
        SimpleRabbitListenerEndpoint endpoint = new SimpleRabbitListenerEndpoint();
        endpoint.setId("passing");
        endpoint.setQueueNames(queue);
        endpoint.setMessageListener(message -> {
            throw new IllegalStateException("broken");
        });
        registry.registerListenerContainer(endpoint, context.getBean(RabbitListenerContainerFactory.class), true);
        park(2);

        registry.unregisterListenerContainer("passing").stop();

        assertThat(operations.queues()).extracting(QueueSummary::deadLetters).containsExactly(2L);
        assertEnded(run(operations, REPLAY_ALL), State.DONE, 2);
        client.delete(queue);
        await().until(() -> operations.queues().isEmpty());
    }
}
