package dev.secondwind.container;

import com.rabbitmq.client.BlockedListener;
import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionListener;
import org.springframework.amqp.rabbit.connection.RoutingConnectionFactory;
import org.springframework.core.InfrastructureProxy;

/**
 * A container's view of the application's connection factory, whose channels are gated. Spring keys transactions by
 * the factory, so this one unwraps to, and equals, the real one.
 */
class GatedConnectionFactory implements ConnectionFactory, InfrastructureProxy {

    final ConnectionFactory target;
    final AttachedContainer container;

    private GatedConnectionFactory(ConnectionFactory target, AttachedContainer container) {
        this.target = target;
        this.container = container;
    }

    static GatedConnectionFactory wrap(ConnectionFactory target, AttachedContainer container) {
        return target instanceof RoutingConnectionFactory
                ? new Routing(target, container)
                : new GatedConnectionFactory(target, container);
    }

    @Override
    public Connection createConnection() {
        return new GatedConnection(target.createConnection(), container, container.broker(target));
    }

    @Override
    public Object getWrappedObject() {
        return target;
    }

    @Override
    public @Nullable String getHost() {
        return target.getHost();
    }

    @Override
    public int getPort() {
        return target.getPort();
    }

    @Override
    public String getVirtualHost() {
        return target.getVirtualHost();
    }

    @Override
    public String getUsername() {
        return target.getUsername();
    }

    @Override
    public void addConnectionListener(ConnectionListener listener) {
        target.addConnectionListener(listener);
    }

    @Override
    public boolean removeConnectionListener(ConnectionListener listener) {
        return target.removeConnectionListener(listener);
    }

    @Override
    public void clearConnectionListeners() {
        target.clearConnectionListeners();
    }

    @Override
    public @Nullable ConnectionFactory getPublisherConnectionFactory() {
        return target.getPublisherConnectionFactory();
    }

    @Override
    public boolean isSimplePublisherConfirms() {
        return target.isSimplePublisherConfirms();
    }

    @Override
    public boolean isPublisherConfirms() {
        return target.isPublisherConfirms();
    }

    @Override
    public boolean isPublisherReturns() {
        return target.isPublisherReturns();
    }

    @Override
    public void resetConnection() {
        target.resetConnection();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return target.equals(other instanceof GatedConnectionFactory gated ? gated.target : other);
    }

    @Override
    public int hashCode() {
        return target.hashCode();
    }

    /** Containers ask a routing factory for the target of their queues, each time that they connect. */
    private static final class Routing extends GatedConnectionFactory implements RoutingConnectionFactory {

        Routing(ConnectionFactory target, AttachedContainer container) {
            super(target, container);
        }

        @Override
        public @Nullable ConnectionFactory getTargetConnectionFactory(Object key) {
            ConnectionFactory chosen = ((RoutingConnectionFactory) target).getTargetConnectionFactory(key);
            return chosen == null ? null : new GatedConnectionFactory(chosen, container);
        }
    }

    private record GatedConnection(Connection target, AttachedContainer container, Broker broker)
            implements Connection {

        @Override
        public Channel createChannel(boolean transactional) {
            return GatedChannel.wrap(target.createChannel(transactional), container, broker, transactional);
        }

        @Override
        public void close() {
            target.close();
        }

        @Override
        public boolean isOpen() {
            return target.isOpen();
        }

        @Override
        public int getLocalPort() {
            return target.getLocalPort();
        }

        @Override
        public void addBlockedListener(BlockedListener listener) {
            target.addBlockedListener(listener);
        }

        @Override
        public boolean removeBlockedListener(BlockedListener listener) {
            return target.removeBlockedListener(listener);
        }

        @Override
        public com.rabbitmq.client.Connection getDelegate() {
            return target.getDelegate();
        }

        @Override
        public void closeThreadChannel() {
            target.closeThreadChannel();
        }
    }
}
