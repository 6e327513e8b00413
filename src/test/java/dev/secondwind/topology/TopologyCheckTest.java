package dev.secondwind.topology;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Brokers;
import dev.secondwind.control.KeepAlive;
import dev.secondwind.rig.App;
import dev.secondwind.support.AmqpProxy;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.ApplicationContext;

/** What checking the topology costs, and what it finds. */
class TopologyCheckTest extends FailureTest {

    private final String group = queue + ".billing";
    private final List<Object> seen = new CopyOnWriteArrayList<>();
    private final AmqpProxy proxy = closeAfter(new AmqpProxy(rabbit.amqpPort(), (method, channel) -> seen.add(method)));

    @Test
    void startUpMakesEachBindingOnce() {
        subscriber().listener(group, Calls.succeeding()).start();

        // The periodic check, which begins with a declare that wants no answer, may have come since.
        assertThat(bindings(seen.stream()
                        .takeWhile(method -> !(method instanceof AMQP.Queue.Declare look && look.getNowait()))))
                .containsExactlyInAnyOrder(group, group + ".dlq", group + ".retry.error");
    }

    @Test
    void aCheckAsksAboutAllQueuesInOneRoundTripAndMakesEachBindingOnce() throws IOException {
        ApplicationContext context =
                subscriber().listener(group, Calls.succeeding()).start();
        Topology topology = topology(context);
        // With the background work stopped, the proxy sees only this check.
        context.getBean(KeepAlive.class).stop();
        context.getBean(Brokers.class).stop();
        assertThat(topology.exists(group)).isTrue();
        seen.clear();

        topology.repairAll();

        assertThat(seen)
                .filteredOn(method -> (method instanceof AMQP.Queue.DeclareOk found
                                && found.getQueue().startsWith(group))
                        || method instanceof AMQP.Exchange.DeclareOk)
                .hasSize(1);
        assertThat(bindings(seen.stream())).containsExactlyInAnyOrder(group, group + ".dlq", group + ".retry.error");
    }

    @Test
    void aCheckBringsBackAQueueAnExchangeAndABindingThatNothingUses() {
        Topology topology = topology(subscriber().start());
        List<Runnable> deletions = List.of(
                () -> client.delete(group),
                () -> client.call(channel -> channel.exchangeDelete(queue)),
                () -> client.call(channel -> channel.queueUnbind(group, queue, "#")));
        int published = 0;

        for (Runnable deletion : deletions) {
            deletion.run();
            topology.repairAll();

            client.publish(queue, "key", "m");
            client.awaitDepth(group, ++published);
        }
    }

    private App subscriber() {
        return retrying(proxy.portProperty(), "secondwind.consumers.billing.topic=" + queue);
    }

    private static Topology topology(ApplicationContext context) {
        return context.getBean(Brokers.class)
                .of(context.getBean(ConnectionFactory.class))
                .topology();
    }

    private List<String> bindings(Stream<Object> methods) {
        return methods.filter(AMQP.Queue.Bind.class::isInstance)
                .map(method -> ((AMQP.Queue.Bind) method).getQueue())
                .filter(name -> name.startsWith(group))
                .toList();
    }
}
