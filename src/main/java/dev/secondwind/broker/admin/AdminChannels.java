package dev.secondwind.broker.admin;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.publish.Channels;
import java.io.IOException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.RabbitUtils;
import org.springframework.amqp.rabbit.support.RabbitExceptionTranslator;

/**
 * Channels of the client itself on one connection, which are closed together and in order. Spring's cached channels
 * would keep unacked messages after a close. Used by one thread at a time.
 */
public final class AdminChannels implements AutoCloseable {

    private static final Log log = LogFactory.getLog(AdminChannels.class);
    private static final Pattern VERSION = Pattern.compile("([0-9]{1,3})\\.([0-9]{1,3})");

    public interface Call<T extends @Nullable Object> {
        T on(Channel channel) throws IOException;
    }

    public interface Command {
        void on(Channel channel) throws IOException;
    }

    /** What the users of one connection have in common, so that together they stay within its limit of channels. */
    static final class Shared {

        private final Semaphore optional;
        private final ReentrantLock lock = new ReentrantLock();

        /** For calls that the broker may refuse. Its users take it in turn, and it closes with the last. */
        private @Nullable Channel channel;

        private int users;

        Shared(int optionalChannels) {
            this.optional = new Semaphore(optionalChannels);
        }

        private void addUsers(int change) {
            lock.lock();
            try {
                users += change;
                if (users == 0) {
                    abort(channel);
                    channel = null;
                }
            } finally {
                lock.unlock();
            }
        }

        /** A refusal closes the channel, so the next call gets a new one. */
        private <T extends @Nullable Object> T call(com.rabbitmq.client.Connection physical, Call<T> call)
                throws IOException {
            lock.lock();
            try {
                if (channel == null
                        || !channel.isOpen()
                        || !channel.getConnection().equals(physical)) {
                    Channel old = channel;
                    channel = Channels.open(physical);
                    abort(old);
                }
                return call.on(channel);
            } finally {
                lock.unlock();
            }
        }
    }

    private final @Nullable Connection borrowed;
    private final com.rabbitmq.client.Connection physical;
    private final Shared shared;
    private final Set<Channel> channels = new LinkedHashSet<>();
    private final Set<Channel> optionalOnes = new HashSet<>();
    private boolean closed;

    /** On a connection of the factory's, which goes back to it with the close. */
    public AdminChannels(ConnectionFactory factory) {
        this(factory.createConnection(), new Shared(0));
    }

    /** On a connection that stays the caller's. */
    public AdminChannels(com.rabbitmq.client.Connection physical) {
        this(null, physical, new Shared(0));
    }

    AdminChannels(Connection borrowed, Shared shared) {
        this(borrowed, borrowed.getDelegate(), shared);
    }

    private AdminChannels(@Nullable Connection borrowed, com.rabbitmq.client.Connection physical, Shared shared) {
        this.borrowed = borrowed;
        this.physical = physical;
        this.shared = shared;
        shared.addUsers(1);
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

    /** A channel that the caller can do without, or null if there is none to spare. */
    public @Nullable Channel openOptional() {
        if (!shared.optional.tryAcquire()) {
            return null;
        }
        try {
            Channel channel = open();
            optionalOnes.add(channel);
            return channel;
        } catch (AmqpException e) {
            // The broker has a limit. No permit comes back, so that the next try stays within it.
            shared.optional.drainPermits();
            optionalOnes.clear();
            log.debug("The broker allows no more channels", e);
            return null;
        }
    }

    /** A call that the broker may refuse, on a channel that holds nothing. */
    public <T extends @Nullable Object> T call(Call<T> call) {
        try {
            return shared.call(physical, call);
        } catch (IOException | ShutdownSignalException e) {
            throw RabbitExceptionTranslator.convertRabbitAccessException(e);
        }
    }

    /**
     * As {@link #call}, for a caller that expects refusals. Returns the broker's, or null if the command worked.
     *
     * @throws IOException if the connection failed
     */
    public AMQP.Channel.@Nullable Close attempt(Command command) throws IOException {
        try {
            shared.call(physical, channel -> {
                command.on(channel);
                return true;
            });
            return null;
        } catch (IOException | ShutdownSignalException e) {
            AMQP.Channel.Close refusal = Channels.refusal(e);
            if (refusal == null) {
                throw e;
            }
            return refusal;
        }
    }

    public com.rabbitmq.client.Connection connection() {
        return physical;
    }

    /** The queue's counts, or null if it does not exist. */
    public AMQP.Queue.@Nullable DeclareOk find(String queue) {
        try {
            return call(channel -> channel.queueDeclarePassive(queue));
        } catch (AmqpException e) {
            if (refusal(e) == AMQP.NOT_FOUND) {
                return null;
            }
            if (refusal(e) == AMQP.ACCESS_REFUSED) {
                throw new AmqpException(
                        "The broker user may not ask about the queue '%s'. Grant it the read permission on that name"
                                .formatted(queue),
                        e);
            }
            throw e;
        }
    }

    public boolean hasConsumers(String queue) {
        AMQP.Queue.DeclareOk found = find(queue);
        return found != null && found.getConsumerCount() > 0;
    }

    public boolean brokerIsAtLeast(int major) {
        return brokerIsAtLeast(major, 0);
    }

    public boolean brokerIsAtLeast(int major, int minor) {
        Matcher version =
                VERSION.matcher(String.valueOf(physical.getServerProperties().get("version")));
        return version.lookingAt()
                && 1_000 * Integer.parseInt(version.group(1)) + Integer.parseInt(version.group(2))
                        >= 1_000 * major + minor;
    }

    public boolean isOpen() {
        return physical.isOpen();
    }

    public void close(Channel channel) {
        channels.remove(channel);
        abort(channel);
        if (optionalOnes.remove(channel)) {
            shared.optional.release();
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            List.copyOf(channels).forEach(this::close);
            shared.addUsers(-1);
            RabbitUtils.closeConnection(borrowed);
        }
    }

    /** A channel that the caller keeps for long, and closes itself. */
    public static Channel openOn(ConnectionFactory factory) throws IOException {
        Connection borrowed = factory.createConnection();
        try {
            return Channels.open(borrowed.getDelegate());
        } finally {
            RabbitUtils.closeConnection(borrowed);
        }
    }

    public static void abort(@Nullable Channel channel) {
        try {
            if (channel != null) {
                channel.abort();
            }
        } catch (IOException e) {
            log.debug("Could not close a channel", e);
        }
    }
}
