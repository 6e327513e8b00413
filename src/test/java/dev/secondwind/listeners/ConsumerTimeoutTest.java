package dev.secondwind.listeners;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Method;
import dev.secondwind.DeadLetter;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.support.AmqpProxy;
import dev.secondwind.support.AmqpProxy.ProxiedChannel;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Isolated("It shortens the broker's consumer_timeout")
@Execution(ExecutionMode.SAME_THREAD)
class ConsumerTimeoutTest extends ListenerTest {

    /** Does on any broker what 4.3 does: takes the message back, cancels its consumer, and leaves the channel open. */
    private final class CancellingTimeout implements AmqpProxy.Rule {
        private final Set<ProxiedChannel> timedOut = ConcurrentHashMap.newKeySet();
        private volatile ProxiedChannel channel;
        private volatile AMQP.Basic.Deliver latest;

        @Override
        public boolean passes(Method method, ProxiedChannel on) {
            if (method instanceof AMQP.Basic.Deliver deliver
                    && deliver.getRoutingKey().equals(queue)) {
                channel = on;
                latest = deliver;
            } else if (method instanceof AMQP.Channel.Open) {
                timedOut.remove(on);
            }
            return !(timedOut.contains(on) && (method instanceof AMQP.Basic.Ack || method instanceof AMQP.Basic.Nack));
        }

        void strike() {
            ProxiedChannel struck = channel;
            AMQP.Basic.Deliver overdue = latest;
            Method cancel = new AMQP.Basic.Cancel.Builder()
                    .consumerTag(overdue.getConsumerTag())
                    .nowait()
                    .build();
            timedOut.add(struck);
            Unchecked.run(() -> {
                struck.toClient(cancel);
                struck.toBroker(cancel);
                struck.toBroker(new AMQP.Basic.Nack.Builder()
                        .deliveryTag(overdue.getDeliveryTag())
                        .requeue()
                        .build());
            });
        }
    }

    private final CancellingTimeout timeout = new CancellingTimeout();

    @Test
    void aListenerThatOutlastsItAndThenThrowsMakesNoCopyAndTheConsumerRecovers() {
        closeAfter(rabbit.shortenConsumerTimeout());
        start(application().listener(queue, message -> {
            note(message);
            if (calls.size() == 1) {
                client.awaitDepth(queue, 1);
                throw new IllegalStateException("too late");
            }
        }));

        publish("slow");

        awaitCalls(2);
        await().during(Duration.ofMillis(400)).until(() -> calls.equals(List.of("slow1", "slow1")));
        assertSettled(0);
    }

    @ParameterizedTest
    @CsvSource({"simple,false", "direct,false", "simple,true", "direct,true"})
    void whatACancelTookBackIsNotCopiedOrRetriedInPlace(String type, boolean ordered) {
        start(cancelling("spring.rabbitmq.listener.type=" + type, "secondwind.defaults.ordered=" + ordered)
                .listener(queue, message -> {
                    note(message);
                    if (calls.size() == 1) {
                        timeout.strike();
                        client.awaitDepth(queue, 1);
                        throw new IllegalStateException("too late");
                    }
                }));

        publish("slow");

        awaitCalls(2);
        await().during(Duration.ofMillis(300)).until(() -> calls.equals(List.of("slow1", "slow1")));
        assertSettled(0);
    }

    @Test
    void anOrderedMessageWhoseWaitsOutlastItKeepsItsAttemptsAndItsException() {
        closeAfter(rabbit.shortenConsumerTimeout());
        AtomicInteger redeliveries = new AtomicInteger();
        publish("poison", "next");
        long start = System.nanoTime();

        start(application("secondwind.defaults.ordered=true", "secondwind.defaults.delays=2s,2s")
                .listener(queue, message -> {
                    redeliveries.addAndGet(message.getMessageProperties().isRedelivered() ? 1 : 0);
                    failIfPoison(note(message));
                }));

        DeadLetter letter = awaitAlert();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(4));
        assertThat(letter.reason() + " " + letter.exceptionMessage()).isEqualTo("exhausted poison");
        assertThat(letter.history()).hasSize(3);
        awaitCalls(4);
        assertThat(calls).containsExactly("poison1", "poison2", "poison3", "next1");
        assertThat(redeliveries).as("the timeout struck").hasPositiveValue();
    }

    private App cancelling(String... properties) {
        return application(properties)
                .properties(
                        closeAfter(new AmqpProxy(rabbit.amqpPort(), timeout)).portProperty());
    }
}
