package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.QueueSummary;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.context.ConfigurableApplicationContext;

/** One application that consumes a queue of the same name on two virtual hosts. */
class VirtualHostsTest extends OperatorTest {

    private final String otherHost = newVhost();
    private final Client otherClient = closeAfter(new Client(rabbit.amqpPort(), otherHost));
    private final Listener otherListener = new Listener();
    private final String here = queue + "@" + vhost;
    private final String there = queue + "@" + otherHost;

    private ConfigurableApplicationContext startWithADeadLetterOnEach(App app) {
        otherClient.declare(queue);
        ConfigurableApplicationContext context =
                app.beans(containerOn(otherHost)).start();
        client.publish(queue, "here");
        otherClient.publish(queue, "there");
        client.awaitDepth(dlq, 1);
        otherClient.awaitDepth(dlq, 1);
        return context;
    }

    @Test
    void eachIsSearchedReplayedPausedAndAuditedByItself() {
        DeadLetterOperations operations = startWithADeadLetterOnEach(consumer()).getBean(DeadLetterOperations.class);

        assertThatThrownBy(() -> search(operations, Selection.ALL))
                .isInstanceOf(NoSuchElementException.class)
                .hasMessageContainingAll(here, there);
        Map.of(here, "here", there, "there")
                .forEach((name, text) -> assertThat(
                                operations.search(name, Selection.ALL, 10, null).messages())
                        .extracting(Row::preview)
                        .containsExactly(text));

        otherListener.broken = false;
        assertEnded(finished(operations, operations.start(there, REPLAY_ALL, "ada")), State.DONE, 1);
        await().until(() -> otherListener.calls.equals(List.of("there#1", "there#1")));
        operations.pause(here, "bob");
        await().until(() -> client.consumers(queue) == 0);

        assertThat(listener.calls).containsExactly("here#1");
        // The replayed call can change the window, and the broker counts no consumer until that has subscribed again.
        await().untilAsserted(() -> assertThat(operations.queues())
                .extracting(
                        QueueSummary::queue, QueueSummary::deadLetters, QueueSummary::paused, QueueSummary::consumers)
                .containsExactlyInAnyOrder(tuple(here, 1L, true, 0), tuple(there, 0L, false, 1)));
        assertThat(operations.jobs())
                .extracting(job -> job.action() + " " + job.queue())
                .containsExactly("PAUSE " + here, "REPLAY " + there);
    }

    @Test
    void theNameWorksInAPath() {
        Http http = Http.of(
                startWithADeadLetterOnEach(consumer(Http.OPEN).properties("spring.main.web-application-type=servlet")),
                "/actuator/deadletters/");

        assertThat(List.of(there, there.replace("@", "%40"), "-?queue=" + there))
                .extracting(
                        path -> http.get(path).json().at("/messages/0/preview").asString())
                .containsOnly("there");
        assertThat(http.post(there, "{\"action\":\"discard\"}")
                        .json()
                        .path("queue")
                        .asString())
                .isEqualTo(there);

        await().until(() ->
                http.get(there + "/jobs").json().at("/jobs/0/state").asString().equals("DONE"));
        assertThat(http.get(here + "/jobs").json().path("jobs")).isEmpty();
        assertThat(List.of(client.depth(dlq), otherClient.depth(dlq))).containsExactly(1, 0);
    }

    @Test
    void oneQueueBehindTwoConnectionFactoriesIsListedOnce() {
        DeadLetterOperations operations = operations(consumer().beans(containerOn(vhost)));
        await().until(() -> client.consumers(queue) == 2);

        assertEnded(run(operations, REPLAY_ALL), State.DONE, 0);

        assertThat(operations.queues()).extracting(QueueSummary::queue).containsExactly(queue);
        assertThat(operations.jobs()).hasSize(1);
    }

    private SimpleMessageListenerContainer containerOn(String virtualHost) {
        CachingConnectionFactory connections = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        connections.setVirtualHost(virtualHost);
        closeAfter(connections::destroy);
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(connections);
        container.setQueueNames(queue);
        container.setMessageListener(otherListener::on);
        return container;
    }
}
