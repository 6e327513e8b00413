package dev.secondwind.listener;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.publish.Channels;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.core.Address;
import org.springframework.amqp.listener.adapter.ReplyFailureException;

/** Sends one listener's replies so that a fault in a reply does not have the listener called again. */
public final class ReplySender {

    private static final int REPEATS = 2;
    private static final BackOff PAUSES = new BackOff(Duration.ofMillis(50), 5, Duration.ofMillis(250));

    /** For each exchange that took a reply, the channel that sent it. Had it been refused since, that would be closed. */
    private final Map<String, Channel> accepted = new ConcurrentHashMap<>();

    /** Makes and sends the reply up to three times, as a converter or a post-processor can fail for a moment. */
    public static void send(ConsumerChannel channel, Runnable reply) {
        for (int earlier = 0; earlier < REPEATS; earlier++) {
            try {
                reply.run();
                return;
            } catch (ReplyFailureException e) {
                // Spring and we throw the bare class for a reply that has nowhere to go.
                boolean lasting = e.getCause() != null && e.getCause().getClass() == AmqpException.class;
                if (lasting || channel.closesWithin(PAUSES.delay(earlier))) {
                    throw e;
                }
            }
        }
        reply.run();
    }

    /**
     * A publish to an exchange that is missing or forbidden closes the consumer's channel, which loses the ack. So the
     * first is tried on another channel, in a transaction that is rolled back.
     */
    public void requireAccepted(ConsumerChannel channel, Address replyTo) throws IOException {
        String exchange = replyTo.getExchangeName();
        Channel earlier = accepted.get(exchange);
        if (exchange.isEmpty() || (earlier != null && earlier.isOpen())) {
            return;
        }
        Channel trial = channel.raw().getConnection().createChannel();
        if (trial == null) {
            // The connection has no channel to spare.
            return;
        }
        try {
            trial.txSelect();
            trial.basicPublish(exchange, replyTo.getRoutingKey(), null, new byte[0]);
            trial.txRollback();
            accepted.put(exchange, channel.raw());
        } catch (IOException | RuntimeException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            if (refusal == null) {
                throw e;
            }
            throw new AmqpException("The broker refuses the reply: " + refusal.getReplyText());
        } finally {
            trial.abort();
        }
    }
}
