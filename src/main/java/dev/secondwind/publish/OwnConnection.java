package dev.secondwind.publish;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.connection.AbstractRoutingConnectionFactory;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/**
 * A connection that nothing else uses, with the TLS, virtual host and credentials of one of the application's
 * factories. It can be pinned to a node and thrown away, and its trouble reaches no consumer. It opens on first use.
 */
public final class OwnConnection {

    private static final int CLOSE_MILLIS = 1_000;

    private final ConnectionFactory factory;
    private final boolean shared;

    /** @param addresses empty for wherever the application's factory connects to */
    public OwnConnection(ConnectionFactory applications, String name, List<Address> addresses) {
        if (applications instanceof AbstractConnectionFactory source) {
            com.rabbitmq.client.ConnectionFactory client =
                    source.getRabbitConnectionFactory().clone();
            client.setAutomaticRecoveryEnabled(false);
            CachingConnectionFactory own = new CachingConnectionFactory(client);
            own.setConnectionNameStrategy(unused -> name);
            own.setCloseTimeout(CLOSE_MILLIS);
            own.setAddresses(
                    StringUtils.collectionToCommaDelimitedString(addresses.isEmpty() ? addresses(source) : addresses));
            if (field(source, "addressResolver") instanceof AddressResolver resolver) {
                own.setAddressResolver(resolver);
            }
            this.factory = own;
        } else {
            // There is no way to copy it.
            this.factory = applications;
        }
        this.shared = factory == applications;
    }

    /** The addresses that the factory lists; empty if it has one host, or finds its nodes at run time. */
    public static List<Address> addresses(ConnectionFactory factory) {
        // Its getter waits for a lock that is held while it connects, perhaps to the very node that hangs.
        return factory instanceof AbstractConnectionFactory
                        && field(factory, "addressResolver") == null
                        && field(factory, "addresses") instanceof List<?> list
                ? Stream.of(list.toArray()).map(Address.class::cast).toList()
                : List.of();
    }

    /** The factory that a routing factory chooses for this thread; any other stands for itself. */
    public static ConnectionFactory target(ConnectionFactory factory) {
        if (!(factory instanceof AbstractRoutingConnectionFactory)) {
            return factory;
        }
        Method choose = requireNonNull(
                ReflectionUtils.findMethod(AbstractRoutingConnectionFactory.class, "determineTargetConnectionFactory"));
        ReflectionUtils.makeAccessible(choose);
        return target((ConnectionFactory) requireNonNull(ReflectionUtils.invokeMethod(choose, factory)));
    }

    public ConnectionFactory factory() {
        return factory;
    }

    /** Closes in the background, as a dead link can make that hang. */
    public CompletableFuture<Void> close() {
        return !shared && factory instanceof CachingConnectionFactory own
                ? CompletableFuture.runAsync(own::destroy, task -> Threads.detached("secondwind-close", task))
                : CompletableFuture.completedFuture(null);
    }

    /** Gives an orderly close a moment, which spares the broker's log a warning when the JVM ends next. */
    public static void await(CompletableFuture<?> closing) {
        Threads.waitWhile(() -> !closing.isDone(), Duration.ofMillis(CLOSE_MILLIS));
    }

    private static @Nullable Object field(ConnectionFactory factory, String name) {
        return new DirectFieldAccessor(factory).getPropertyValue(name);
    }
}
