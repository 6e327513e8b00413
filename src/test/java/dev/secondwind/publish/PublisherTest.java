package dev.secondwind.publish;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.impl.AMQCommand;
import com.rabbitmq.client.impl.AMQConnection;
import com.rabbitmq.client.impl.AMQImpl;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;

class PublisherTest extends BrokerTest {

    private final List<String> repaired = new CopyOnWriteArrayList<>();

    private final Link link = link();

    private final class Tracked implements PublishRequest {
        Destination destination = Destination.queue(queue);
        final List<Long> refusedAt = new CopyOnWriteArrayList<>();
        final AtomicBoolean stored = new AtomicBoolean();
        private final RawMessage content;

        Tracked(BasicProperties.Builder properties) {
            content = new RawMessage(properties.build(), new byte[1]);
        }

        @Override
        public Destination destination() {
            return destination;
        }

        @Override
        public RawMessage content() {
            return content;
        }

        @Override
        public void stored() {
            stored.set(true);
        }

        @Override
        public boolean refused(Refusal refusal) {
            return refusedAt.add(System.nanoTime());
        }
    }

    private CachingConnectionFactory factory() {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, link.port());
        factory.setVirtualHost(vhost);
        closeAfter(factory::destroy);
        return factory;
    }

    private Publisher publisher() {
        return closeAfter(new Publisher(factory(), repaired::add));
    }

    @Test
    void anAlarmThatClearsAndReturnsAtOnceIsRemembered() throws Exception {
        CachingConnectionFactory factory = factory();
        Semaphore repairs = new Semaphore(0);
        Publisher publisher = closeAfter(new Publisher(factory, missing -> {
            repaired.add(missing);
            repairs.acquireUninterruptibly();
        }));
        closeAfter(() -> repairs.release(10));
        // The repair keeps the publisher's own thread busy, so whatever is left to that thread comes last.
        publisher.publish(new Tracked(Client.persistent()));
        await().until(() -> repaired.size() == 1);
        var connection = (AMQConnection) requireNonNull(factory.getPublisherConnectionFactory())
                .createConnection()
                .getDelegate();

        connection.processControlCommand(new AMQCommand(new AMQImpl.Connection.Blocked("low on memory")));
        connection.processControlCommand(new AMQCommand(new AMQImpl.Connection.Unblocked()));
        connection.processControlCommand(new AMQCommand(new AMQImpl.Connection.Blocked("low on disk")));
        repairs.release();
        await().until(() -> repaired.size() == 2);

        // With the broker's replies held back, a message stays unconfirmed, as it would under the alarm.
        link.stallReplies();
        Tracked held = new Tracked(Client.persistent());
        held.destination = Destination.queue(dlq);
        publisher.publish(held);
        assertThat(publisher.troubles()).containsEntry(dlq, "the broker blocks publishers: low on disk");
        link.restore();
    }

    @Test
    void aReturnedMessageIsNotStoredAndIsTriedAgainAtASlowingPace() {
        Tracked parcel = new Tracked(Client.persistent());

        publisher().publish(parcel);

        await().until(() -> parcel.refusedAt.size() >= 5);
        assertThat(Duration.ofNanos(parcel.refusedAt.get(4) - parcel.refusedAt.get(0)))
                .isGreaterThanOrEqualTo(Duration.ofMillis(750));
        assertThat(parcel.stored).isFalse();
        assertThat(repaired).containsOnly(queue);
        client.declare(queue);
        await().untilTrue(parcel.stored);
        client.awaitDepth(queue, 1);
    }

    @Test
    void aMessageThatClosesItsChannelCostsItsNeighboursOneDuplicateAtMost() {
        client.declare(queue);
        Publisher publisher = publisher();
        Tracked culprit = new Tracked(Client.persistent().userId("someone-else"));
        List<Tracked> good = Stream.generate(() -> new Tracked(Client.persistent()))
                .limit(40)
                .toList();

        good.subList(0, 20).forEach(publisher::publish);
        publisher.publish(culprit);
        good.subList(20, 40).forEach(publisher::publish);

        await().until(() -> culprit.refusedAt.size() >= 4 && good.stream().allMatch(parcel -> parcel.stored.get()));
        assertThat(culprit.stored).isFalse();
        await().untilAsserted(() -> assertThat(client.depth(queue)).isBetween(40, 60));
    }
}
