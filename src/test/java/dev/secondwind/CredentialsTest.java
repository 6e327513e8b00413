package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.HotSwappableTargetSource;

class CredentialsTest extends FailureTest {

    /** @param refreshed whether a new factory replaces the old one behind a proxy, as in the refresh scope */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyConnectionFollowsTheApplicationToItsNewUser(boolean refreshed) {
        String old = newUser(".*", ".*", ".*");
        String next = newUser(".*", ".*", ".*");
        CachingConnectionFactory first = factory(old);
        HotSwappableTargetSource scope = new HotSwappableTargetSource(first);
        client.declare(queue);
        var context = retrying(
                        "secondwind.journal.enabled=true", "spring.rabbitmq.listener.simple.recovery-interval=100ms")
                .beans(refreshed ? ProxyFactory.getProxy(ConnectionFactory.class, scope) : first)
                .listener(queue, Calls.failing())
                .start();
        MessageSender sender = context.getBean(MessageSender.class);
        sender.send(OutgoingMessage.of("", queue, "before"));
        awaitAlert(1);
        assertThat(Client.text(client.take(dlq))).isEqualTo("before");
        context.getBean(DeadLetterOperations.class).queues();

        if (refreshed) {
            scope.swap(factory(next));
            first.destroy();
        } else {
            first.setUsername(next);
            first.setPassword(next);
            first.resetConnection();
        }

        // With nothing sent in between, and before the broker closes anything.
        await().untilAsserted(() -> assertThat(users()).contains(next).doesNotContain(old));
        management.permit(vhost, old, "^$", "^$", "^$");
        String id = sender.sendAsync(OutgoingMessage.of("", queue, "after")).join();
        closeAfter(new Client(rabbit.amqpPort(), vhost, next, next))
                .publish("", queue, Client.persistent().userId(next).build(), new byte[1]);

        // The reset can come before the first message's ack, which then has it handled again.
        assertThat(Stream.generate(() -> client.take(dlq))
                        .filter(letter -> !Client.text(letter).equals("before"))
                        .limit(2))
                .extracting(letter -> letter.getProps().getUserId())
                .containsExactlyInAnyOrder(null, next);
        await().untilAsserted(() -> assertThat(
                        context.getBean(MessageJournal.class).find(id).groups())
                .extracting(MessageTrace.GroupStatus::status)
                .containsExactly(MessageTrace.Status.DEAD_LETTERED));
        context.getBean(DeadLetterOperations.class).queues();
    }

    private CachingConnectionFactory factory(String user) {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        factory.setUsername(user);
        factory.setPassword(user);
        closeAfter(factory::destroy);
        return factory;
    }

    private List<String> users() {
        return management.connections(vhost).stream()
                .map(connection -> connection.path("user").asString())
                .toList();
    }
}
