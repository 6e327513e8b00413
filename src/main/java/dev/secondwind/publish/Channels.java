package dev.secondwind.publish;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.policy.Causes;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The client's own channels, which Spring does not cache. */
public final class Channels {

    private Channels() {}

    public static Channel open(Connection connection) throws IOException {
        return connection.openChannel().orElseThrow(() -> new IOException("the connection has reached channel_max"));
    }

    /** What the broker said as it closed a channel, or null for any other failure. */
    public static AMQP.Channel.@Nullable Close refusal(Exception failure) {
        ShutdownSignalException signal = Causes.find(failure, ShutdownSignalException.class);
        return signal != null && signal.getReason() instanceof AMQP.Channel.Close close ? close : null;
    }
}
