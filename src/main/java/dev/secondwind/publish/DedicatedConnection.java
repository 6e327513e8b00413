package dev.secondwind.publish;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import com.rabbitmq.client.Connection;
import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.internals.Internals;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.connection.AbstractRoutingConnectionFactory;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.support.RabbitExceptionTranslator;
import org.springframework.aop.framework.Advised;
import org.springframework.core.InfrastructureProxy;

/**
 * A connection that nothing else uses, with the TLS, virtual host and credentials of one of the application's
 * factories. It can be pinned to a node and thrown away, and its trouble reaches no consumer. It opens on first use.
 *
 * <p>Each connection is made with what the application's factory has at that moment, and is closed when that changes.
 */
public final class DedicatedConnection {

    private static final int CLOSE_MILLIS = 1_000;

    private static final Duration LOGIN_CHECK_INTERVAL = Duration.ofSeconds(1);

    /** One for all connections. A factory does not announce new credentials, so it has to be asked. */
    private static final ScheduledExecutorService LOGIN_CHECKS = Threads.single("secondwind-login");

    private final ConnectionFactory applications;
    private final ConnectionFactory factory;
    private final boolean shared;
    private final ScheduledRun loginCheck = new ScheduledRun(LOGIN_CHECKS, this::checkLogin);
    private final Map<Connection, Login> open = new ConcurrentHashMap<>();
    private volatile boolean closed;
    private boolean outdated;

    /** What tells an application's factory from itself after new credentials or a refresh. An open connection needs no password. */
    public record Login(ConnectionFactory factory, String user, String virtualHost) {

        public static Login of(ConnectionFactory applications) {
            ConnectionFactory current = unproxied(applications);
            return new Login(current, current.getUsername(), current.getVirtualHost());
        }
    }

    /** @param addresses empty for wherever the application's factory connects to */
    public DedicatedConnection(ConnectionFactory applications, String name, List<Address> addresses) {
        this(applications, name, addresses, client -> {});
    }

    /** @param tuning changes our copy of the client's settings, before each connection */
    public DedicatedConnection(
            ConnectionFactory applications,
            String name,
            List<Address> addresses,
            Consumer<com.rabbitmq.client.ConnectionFactory> tuning) {
        this.applications = applications;
        // There is no way to copy any other kind.
        this.shared = !(unproxied(applications) instanceof AbstractConnectionFactory);
        if (shared) {
            this.factory = applications;
        } else {
            CachingConnectionFactory own = new CachingConnectionFactory(new Client(addresses, tuning));
            own.setConnectionNameStrategy(unused -> name);
            own.setCloseTimeout(CLOSE_MILLIS);
            this.factory = own;
        }
    }

    /** The factory that a proxy, such as a refresh-scoped bean, stands for at the moment. */
    public static ConnectionFactory unproxied(ConnectionFactory factory) {
        if (factory instanceof InfrastructureProxy proxy
                && proxy.getWrappedObject() instanceof ConnectionFactory wrapped) {
            return unproxied(wrapped);
        }
        try {
            return factory instanceof Advised proxy
                            && proxy.getTargetSource().getTarget() instanceof ConnectionFactory target
                    ? unproxied(target)
                    : factory;
        } catch (Exception e) {
            throw RabbitExceptionTranslator.convertRabbitAccessException(e);
        }
    }

    /** The addresses that the factory lists; empty if it has one host, or finds its nodes at run time. */
    public static List<Address> addresses(ConnectionFactory applications) {
        ConnectionFactory factory = unproxied(applications);

        return factory instanceof AbstractConnectionFactory
                        && Internals.ADDRESS_RESOLVER.find(factory) == null
                        && Internals.ADDRESSES.find(factory) instanceof List<?> list
                ? Stream.of(list.toArray()).map(Address.class::cast).toList()
                : List.of();
    }

    /** The factory that a routing factory chooses for this thread; any other stands for itself. */
    public static ConnectionFactory target(ConnectionFactory factory) {
        if (!(unproxied(factory) instanceof AbstractRoutingConnectionFactory routing)) {
            return factory;
        }
        return target(Internals.TARGET_CONNECTION_FACTORY.get(routing));
    }

    public ConnectionFactory factory() {
        return factory;
    }

    /** Closes in the background, as a dead link can make that hang. */
    public CompletableFuture<Void> close() {
        closed = true;
        return !shared && factory instanceof CachingConnectionFactory own
                ? CompletableFuture.runAsync(own::destroy, task -> Threads.detached("secondwind-close", task))
                : CompletableFuture.completedFuture(null);
    }

    /** Gives an orderly close a moment, which spares the broker's log a warning when the JVM ends next. */
    public static void await(CompletableFuture<?> closing) {
        Threads.await(closing, Duration.ofMillis(CLOSE_MILLIS));
    }

    /** Acts at the second look, which gives what is in flight time to end, and the application time to set the password. */
    private void checkLogin() {
        if (closed || open.isEmpty()) {
            outdated = false;
            return;
        }
        loginCheck.within(LOGIN_CHECK_INTERVAL);
        boolean before = outdated;
        outdated = open.values().stream().anyMatch(used -> !used.equals(Login.of(applications)));
        if (before && outdated) {
            // It can hang on a dead link. The connections are forgotten, so that they are not closed twice.
            open.clear();
            Threads.detached("secondwind-close", factory::resetConnection);
        }
    }

    /** Has no settings of its own: it connects through a new copy of the application's. */
    private final class Client extends com.rabbitmq.client.ConnectionFactory {

        private final List<Address> pinned;
        private final Consumer<com.rabbitmq.client.ConnectionFactory> tuning;

        Client(List<Address> pinned, Consumer<com.rabbitmq.client.ConnectionFactory> tuning) {
            this.pinned = pinned;
            this.tuning = tuning;
            setAutomaticRecoveryEnabled(false);
        }

        @Override
        public Connection newConnection(ExecutorService executor, String name) throws IOException, TimeoutException {
            Login login = Login.of(applications);
            com.rabbitmq.client.ConnectionFactory copy = ((AbstractConnectionFactory) login.factory())
                    .getRabbitConnectionFactory()
                    .clone();
            copy.setAutomaticRecoveryEnabled(false);
            tuning.accept(copy);
            List<Address> nodes = new ArrayList<>(pinned.isEmpty() ? addresses(login.factory()) : pinned);
            Collections.shuffle(nodes);
            Connection opened = Internals.ADDRESS_RESOLVER.find(login.factory()) instanceof AddressResolver resolver
                    ? copy.newConnection(executor, resolver, name)
                    : nodes.isEmpty() ? copy.newConnection(executor, name) : copy.newConnection(executor, nodes, name);
            open.put(opened, login);
            opened.addShutdownListener(signal -> open.remove(opened));
            loginCheck.within(LOGIN_CHECK_INTERVAL);
            return opened;
        }

        @Override
        public String getUsername() {
            return applications.getUsername();
        }

        @Override
        public String getVirtualHost() {
            return applications.getVirtualHost();
        }

        @Override
        public @Nullable String getHost() {
            return pinned.isEmpty() ? applications.getHost() : pinned.get(0).getHost();
        }

        @Override
        public int getPort() {
            return pinned.isEmpty() ? applications.getPort() : pinned.get(0).getPort();
        }
    }
}
