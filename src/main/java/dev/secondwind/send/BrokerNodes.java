package dev.secondwind.send;

import com.rabbitmq.client.Address;
import dev.secondwind.publish.DedicatedConnection;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** The nodes behind one connection factory. Sends stay on one until it fails, and return to it only as a last resort. */
final class BrokerNodes {

    private static final Log log = LogFactory.getLog(BrokerNodes.class);

    private final ConnectionFactory factory;
    private final DedicatedConnection.Login login;
    private final AtomicBoolean applicationConnected = new AtomicBoolean();

    /** The node in use comes first, and the one that failed most recently last. Guarded by this. */
    private final Deque<Node> order = new ArrayDeque<>();

    private static final class Node {
        final List<Address> address;

        @Nullable
        NodeConnection connection;

        Node(List<Address> address) {
            this.address = address;
        }
    }

    BrokerNodes(ConnectionFactory factory) {
        this.factory = factory;
        this.login = DedicatedConnection.Login.of(factory);
        DedicatedConnection.addresses(factory).forEach(address -> order.add(new Node(List.of(address))));
        if (order.isEmpty()) {
            order.add(new Node(List.of()));
        }
    }

    /** Whether the application has changed its user since, or its whole factory and perhaps the addresses with it. */
    boolean isOutdated() {
        return !login.equals(DedicatedConnection.Login.of(factory));
    }

    synchronized NodeConnection current() {
        Node node = order.getFirst();
        if (node.connection == null) {
            node.connection = new NodeConnection(factory, node.address, this::openApplicationsConnection);
        }
        return node.connection;
    }

    /** Moves on to the next node, unless another send's failure has done that already. */
    synchronized void avoid(NodeConnection failed) {
        if (order.getFirst().connection == failed) {
            order.addLast(order.removeFirst());
        }
    }

    /** Has the node connect anew when it is next used. Returns whether the caller is the one to close the old connection. */
    synchronized boolean retire(NodeConnection dead) {
        for (Node node : order) {
            if (node.connection == dead) {
                node.connection = null;
                return true;
            }
        }
        return false;
    }

    synchronized List<NodeConnection> connections() {
        return order.stream()
                .map(node -> node.connection)
                .filter(Objects::nonNull)
                .toList();
    }

    /** Spring declares the application's exchanges on its factory's first connection, which a pure producer never opens. */
    private void openApplicationsConnection() {
        if (applicationConnected.compareAndSet(false, true)) {
            try {
                factory.createConnection().close();
            } catch (RuntimeException e) {
                applicationConnected.set(false);
                log.debug("Could not open the application's own connection", e);
            }
        }
    }
}
