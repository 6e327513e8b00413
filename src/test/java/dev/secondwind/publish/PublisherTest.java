package dev.secondwind.publish;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.Raw;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;

class PublisherTest extends BrokerTest {

    private final List<String> repaired = new CopyOnWriteArrayList<>();

    private final class Tracked implements Parcel {
        final List<Long> refusedAt = new CopyOnWriteArrayList<>();
        final AtomicBoolean stored = new AtomicBoolean();
        private final Raw content;

        Tracked(BasicProperties.Builder properties) {
            content = new Raw(properties.build(), new byte[1]);
        }

        @Override
        public Destination destination() {
            return Destination.queue(queue);
        }

        @Override
        public Raw content() {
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

    private Publisher publisher() {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        closeAfter(factory::destroy);
        return closeAfter(new Publisher(factory, repaired::add));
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
