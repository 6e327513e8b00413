package dev.secondwind.publish;

import com.rabbitmq.client.impl.AMQConnection;
import com.rabbitmq.client.impl.SocketFrameHandler;
import dev.secondwind.internals.Internals;
import java.net.Socket;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/**
 * Lets a run of publishes share TCP segments. The client flushes each message by itself, and each segment wakes the
 * broker. With Nagle's algorithm on, the kernel gathers them; switching it off again sends what it holds.
 */
final class TcpWriteBatcher {

    private final @Nullable Socket socket;

    /** Does nothing on the client's other transports, or where the application has chosen Nagle's algorithm itself. */
    TcpWriteBatcher(com.rabbitmq.client.Connection connection) throws SocketException {
        this.socket = connection instanceof AMQConnection plain
                        && plain.getFrameHandler() instanceof SocketFrameHandler frames
                        && Internals.SOCKET.find(frames) instanceof Socket found
                        && found.getTcpNoDelay()
                ? found
                : null;
    }

    void around(Runnable publishes) {
        noDelay(false);
        try {
            publishes.run();
        } finally {
            noDelay(true);
        }
    }

    private void noDelay(boolean on) {
        try {
            if (socket != null) {
                socket.setTcpNoDelay(on);
            }
        } catch (SocketException closed) {
            // The channel's shutdown listener deals with what was in flight.
        }
    }
}
