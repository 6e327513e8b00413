package dev.secondwind.bench;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Delivery;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The ceiling: one Java client consumer with pipelined confirms and cumulative acks. It throws and records nothing. */
final class BareWorker implements Worker {

    private final PeerQueues queues;
    private final Client consumer;
    private final Client publisher;
    private @Nullable Session session;

    BareWorker(PeerQueues queues) {
        this.queues = queues;
        consumer = new Client(queues.port(), queues.vhost());
        publisher = new Client(queues.port(), queues.vhost());
    }

    @Override
    public void start(int messages) throws IOException {
        session = new Session(messages);
        session.consume();
    }

    @Override
    public void stop() throws IOException, TimeoutException {
        if (session != null) {
            session.in.close();
            session.out.close();
        }
    }

    @Override
    public void close() {
        consumer.close();
        publisher.close();
    }

    private final class Session {

        private final Channel in = consumer.connection().createChannel();
        private final Channel out = publisher.connection().createChannel();
        private final String delayQueue = queues.delayQueue();
        /** The client has no default, so it gets the starter's widest window. */
        private final int prefetch = queues.options().prefetch().orElse(2_000);

        private final int ackEvery = Math.max(1, prefetch / 5);
        private final int messages;

        // Guarded by this.
        private final NavigableMap<Long, Long> tagsBySequence = new TreeMap<>();
        private long handled;
        private long acked;

        Session(int messages) throws IOException {
            this.messages = messages;
        }

        void consume() throws IOException {
            out.confirmSelect();
            // A refused copy stays unacked, and the meter reports the stall.
            out.addConfirmListener(this::confirmed, (sequence, multiple) -> {});
            in.basicQos(prefetch);
            in.basicConsume(queues.queue(), false, this::handle, consumerTag -> {});
        }

        private void handle(String consumerTag, Delivery delivery) throws IOException {
            long tag = delivery.getEnvelope().getDeliveryTag();
            queues.counter().consumedMessage(in, tag, consumerTag);
            queues.counter().called();
            boolean fails = Load.fails(delivery.getBody());
            synchronized (this) {
                if (fails) {
                    tagsBySequence.put(out.getNextPublishSeqNo(), tag);
                }
                handled = tag;
                ackWhatIsSafe();
            }
            if (fails) {
                out.basicPublish("", delayQueue, true, delivery.getProperties(), delivery.getBody());
            }
        }

        private synchronized void confirmed(long sequence, boolean multiple) throws IOException {
            tagsBySequence.subMap(multiple ? 0 : sequence, true, sequence, true).clear();
            ackWhatIsSafe();
        }

        private void ackWhatIsSafe() throws IOException {
            long safe = tagsBySequence.isEmpty()
                    ? handled
                    : tagsBySequence.firstEntry().getValue() - 1;
            if (safe - acked >= ackEvery || safe == messages) {
                acked = safe;
                in.basicAck(safe, true);
                queues.counter().basicAck(in, safe, true);
            }
        }
    }
}
