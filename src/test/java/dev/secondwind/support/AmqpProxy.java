package dev.secondwind.support;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Method;
import com.rabbitmq.client.impl.AMQImpl;
import com.rabbitmq.client.impl.Frame;
import dev.secondwind.rig.Unchecked;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A loopback proxy that reads AMQP methods, so that a test can make any broker behave like another version. */
public final class AmqpProxy implements AutoCloseable {

    private static final int METHOD_FRAME = 1;

    public interface Rule {

        /**
         * Sees each method of either side, on that side's thread, and returns whether to pass it on. A method that has
         * content must be passed on.
         */
        boolean passes(Method method, ProxiedChannel channel) throws IOException;
    }

    /** Equal for all methods of one channel. */
    public record ProxiedChannel(Side client, Side broker, int number) {

        public void toClient(Method method) throws IOException {
            client.write(((com.rabbitmq.client.impl.Method) method).toFrame(number));
        }

        public void toBroker(Method method) throws IOException {
            broker.write(((com.rabbitmq.client.impl.Method) method).toFrame(number));
        }
    }

    /** Where the frames for one end are written. */
    public record Side(DataOutputStream out) {

        synchronized void write(Frame frame) throws IOException {
            // The client writes only frames that it has built itself.
            Frame built = new Frame(frame.getType(), frame.getChannel());
            built.getOutputStream().write(frame.getPayload());
            built.writeTo(out);
            out.flush();
        }
    }

    private final ServerSocket entrance =
            Unchecked.get(() -> new ServerSocket(0, 50, InetAddress.getLoopbackAddress()));
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final Rule rule;

    public AmqpProxy(int brokerPort, Rule rule) {
        this.rule = rule;
        inBackground(() -> {
            while (!entrance.isClosed()) {
                connect(entrance.accept(), new Socket(InetAddress.getLoopbackAddress(), brokerPort));
            }
        });
    }

    /** RabbitMQ 4.2.6 and later refuse a passive declare of any other queue, as every version refuses a real one. */
    public static Rule refusingLooksOutside(String permitted) {
        return (method, channel) -> {
            if (method instanceof AMQP.Queue.Declare look
                    && look.getPassive()
                    && !look.getQueue().matches(permitted)) {
                channel.toBroker(new AMQP.Queue.Declare.Builder()
                        .queue(look.getQueue())
                        .durable()
                        .build());
                return false;
            }
            return true;
        };
    }

    /** The property that sends an application through this proxy. */
    public String portProperty() {
        return "spring.rabbitmq.port=" + entrance.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        entrance.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private void connect(Socket client, Socket broker) throws IOException {
        Side toClient = side(client);
        Side toBroker = side(broker);
        inBackground(() -> {
            broker.getOutputStream().write(client.getInputStream().readNBytes("AMQP0091".length()));
            pump(client, broker, toBroker, toClient, toBroker);
        });
        inBackground(() -> pump(broker, client, toClient, toClient, toBroker));
    }

    private Side side(Socket socket) throws IOException {
        sockets.add(socket);
        socket.setTcpNoDelay(true);
        return new Side(new DataOutputStream(new BufferedOutputStream(socket.getOutputStream())));
    }

    private void pump(Socket from, Socket to, Side onward, Side client, Side broker) throws IOException {
        try (from;
                to) {
            DataInputStream in = new DataInputStream(new BufferedInputStream(from.getInputStream()));
            while (!from.isClosed()) {
                Frame frame = Frame.readFrom(in, () -> Integer.MAX_VALUE);
                if (frame.getType() != METHOD_FRAME
                        || rule.passes(
                                AMQImpl.readMethodFrom(frame.getInputStream()),
                                new ProxiedChannel(client, broker, frame.getChannel()))) {
                    onward.write(frame);
                }
            }
        }
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(
                () -> {
                    try {
                        work.run();
                    } catch (IOException ended) {
                        // Closing both sockets has passed the end on.
                    }
                },
                "amqp-proxy");
        thread.setDaemon(true);
        thread.start();
    }
}
