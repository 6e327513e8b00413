package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import dev.secondwind.publish.Channels;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Calls that the broker may refuse. A refusal closes the channel, so the next call gets a new one. */
final class Session implements AutoCloseable {

    interface Call {
        void on(Channel channel) throws IOException;
    }

    private final com.rabbitmq.client.Connection connection;
    private @Nullable Channel channel;

    Session(com.rabbitmq.client.Connection connection) {
        this.connection = connection;
    }

    /** Returns the broker's refusal, or null if the call worked. */
    AMQP.Channel.@Nullable Close attempt(Call call) throws IOException {
        if (channel == null || !channel.isOpen()) {
            channel = Channels.open(connection);
        }
        try {
            call.on(channel);
            return null;
        } catch (IOException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            if (refusal == null) {
                throw e;
            }
            return refusal;
        }
    }

    boolean lacks(Call passiveDeclare) throws IOException {
        AMQP.Channel.Close refusal = attempt(passiveDeclare);
        return refusal != null && refusal.getReplyCode() == AMQP.NOT_FOUND;
    }

    @Override
    public void close() throws IOException {
        if (channel != null) {
            channel.abort();
        }
    }
}
