package dev.secondwind.send;

import com.rabbitmq.client.Address;
import dev.secondwind.publish.OwnConnection;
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
final class Nodes {

    private static final Log log = LogFactory.getLog(Nodes.class);

    private final ConnectionFactory factory;
    private final AtomicBoolean introduced = new AtomicBoolean();

    /** The node in use comes first, and the one that failed most recently last. Guarded by this. */
    private final Deque<Node> order = new ArrayDeque<>();

    private static final class Node {
        final List<Address> address;

        @Nullable
        Wire wire;

        Node(List<Address> address) {
            this.address = address;
        }
    }

    Nodes(ConnectionFactory factory) {
        this.factory = factory;
        OwnConnection.addresses(factory).forEach(address -> order.add(new Node(List.of(address))));
        if (order.isEmpty()) {
            order.add(new Node(List.of()));
        }
    }

    synchronized Wire current() {
        Node node = order.getFirst();
        if (node.wire == null) {
            node.wire = new Wire(factory, node.address, this::introduce);
        }
        return node.wire;
    }

    /** Moves on to the next node, unless another send's failure has done that already. */
    synchronized void avoid(Wire failed) {
        if (order.getFirst().wire == failed) {
            order.addLast(order.removeFirst());
        }
    }

    /** Has the node connect anew when it is next used. Returns whether the caller is the one to close the old wire. */
    synchronized boolean retire(Wire dead) {
        for (Node node : order) {
            if (node.wire == dead) {
                node.wire = null;
                return true;
            }
        }
        return false;
    }

    synchronized List<Wire> wires() {
        return order.stream().map(node -> node.wire).filter(Objects::nonNull).toList();
    }

    /** Spring declares the application's exchanges on its factory's first connection, which a pure producer never opens. */
    private void introduce() {
        if (introduced.compareAndSet(false, true)) {
            try {
                factory.createConnection().close();
            } catch (RuntimeException e) {
                introduced.set(false);
                log.debug("Could not open the application's own connection", e);
            }
        }
    }
}
