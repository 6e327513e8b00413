package dev.secondwind.control;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.broker.Broker;
import dev.secondwind.publish.Channels;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.RabbitUtils;
import org.springframework.amqp.rabbit.support.RabbitExceptionTranslator;

/**
 * Channels of the client itself on a broker's consuming connection, which are closed together and in order. Spring's
 * cached channels would keep unacked messages after a close. Used by one thread at a time.
 */
public final class Wire implements AutoCloseable {

    private static final Log log = LogFactory.getLog(Wire.class);

    public interface Call<T extends @Nullable Object> {
        T on(Channel channel) throws IOException;
    }

    private final Connection connection;
    private final com.rabbitmq.client.Connection physical;
    private final Set<Channel> channels = new LinkedHashSet<>();
    private @Nullable Channel spare;

    public Wire(Broker broker) {
        this.connection = broker.factory().createConnection();
        this.physical = connection.getDelegate();
    }

    /** The reply code with which the broker closed a channel, or 0 for any other failure. */
    public static int refusal(AmqpException failure) {
        AMQP.Channel.Close refusal = Channels.refusal(failure);
        return refusal == null ? 0 : refusal.getReplyCode();
    }

    public static <T extends @Nullable Object> T on(Channel channel, Call<T> call) {
        try {
            return call.on(channel);
        } catch (IOException | ShutdownSignalException e) {
            throw RabbitExceptionTranslator.convertRabbitAccessException(e);
        }
    }

    public Channel open() {
        try {
            Channel channel = Channels.open(physical);
            channels.add(channel);
            return channel;
        } catch (IOException | ShutdownSignalException e) {
            throw RabbitExceptionTranslator.convertRabbitAccessException(e);
        }
    }

    /** A call that the broker may refuse, on a channel that holds nothing. */
    public <T extends @Nullable Object> T call(Call<T> call) {
        if (spare == null || !spare.isOpen()) {
            channels.remove(spare);
            spare = open();
        }
        return on(spare, call);
    }

    /** The queue's counts, or null if it does not exist. */
    public AMQP.Queue.@Nullable DeclareOk find(String queue) {
        try {
            return call(channel -> channel.queueDeclarePassive(queue));
        } catch (AmqpException e) {
            if (refusal(e) == AMQP.NOT_FOUND) {
                return null;
            }
            throw e;
        }
    }

    public boolean hasConsumers(String queue) {
        AMQP.Queue.DeclareOk found = find(queue);
        return found != null && found.getConsumerCount() > 0;
    }

    public boolean brokerIsAtLeast(int majorVersion) {
        String version = String.valueOf(physical.getServerProperties().get("version"));
        return version.matches("[0-9]{1,3}\\..*")
                && Integer.parseInt(version.substring(0, version.indexOf('.'))) >= majorVersion;
    }

    public boolean isOpen() {
        return physical.isOpen();
    }

    public void close(Channel channel) {
        channels.remove(channel);
        try {
            channel.abort();
        } catch (IOException e) {
            log.debug("Could not close a channel", e);
        }
    }

    @Override
    public void close() {
        List.copyOf(channels).forEach(this::close);
        RabbitUtils.closeConnection(connection);
    }
}
