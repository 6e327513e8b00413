package dev.secondwind.topology;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;

import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.SaslMechanism;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import javax.net.SocketFactory;
import javax.net.ssl.SSLSocket;
import org.springframework.util.Assert;

/**
 * Just enough AMQP 1.0 to be a queue's consumer for a moment, with no credit, so that no message is sent. From RabbitMQ
 * 4.0 that takes this protocol, which every node speaks on its usual port. A client library would bring Netty along.
 */
final class Amqp10Connection implements AutoCloseable {

    private static final int TIMEOUT_MILLIS = 5_000;
    private static final int MOST_FRAME_BYTES = 65_536;

    private static final byte[] SASL_HEADER = {'A', 'M', 'Q', 'P', 3, 1, 0, 0};
    private static final byte[] AMQP_HEADER = {'A', 'M', 'Q', 'P', 0, 1, 0, 0};

    // The descriptors of frames and their parts.
    private static final int OPEN = 0x10;
    private static final int BEGIN = 0x11;
    private static final int ATTACH = 0x12;
    private static final int DETACH = 0x16;
    private static final int END = 0x17;
    private static final int CLOSE = 0x18;
    private static final int SOURCE = 0x28;
    private static final int TARGET = 0x29;
    private static final int SASL_MECHANISMS = 0x40;
    private static final int SASL_INIT = 0x41;
    private static final int SASL_OUTCOME = 0x44;

    // Encoded values, and the codes of those with a length.
    private static final byte[] NULL = {0x40};
    private static final byte[] TRUE = {0x41};
    private static final byte[] ZERO = {0x43};
    private static final byte[] ONE = {0x52, 1};
    private static final int BINARY = 0xb0;
    private static final int STRING = 0xb1;
    private static final int SYMBOL = 0xb3;

    private final Socket socket;
    private final DataInputStream in;

    /** Goes to the same node as the given connection, with the factory's TLS settings and credentials. */
    static Amqp10Connection beside(Connection connection, ConnectionFactory factory) throws IOException {
        Socket socket = requireNonNullElseGet(factory.getSocketFactory(), SocketFactory::getDefault)
                .createSocket();
        try {
            if (factory.isSSL() && !(socket instanceof SSLSocket)) {
                throw new IOException("the connection factory uses TLS, but has no socket factory for it");
            }
            factory.getSocketConfigurator().configure(socket);
            socket.setSoTimeout(TIMEOUT_MILLIS);
            socket.connect(new InetSocketAddress(connection.getAddress(), connection.getPort()), TIMEOUT_MILLIS);
            Amqp10Connection opened = new Amqp10Connection(socket);
            opened.logIn(factory);
            opened.begin(factory.getVirtualHost());
            return opened;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    private Amqp10Connection(Socket socket) throws IOException {
        this.socket = socket;
        this.in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    /** After an exception the connection is of no further use. */
    void attachAndDetach(String queue) throws IOException {
        byte[] source = described(SOURCE, text(STRING, "/queues/" + percentEncoded(queue)));
        send(ATTACH, text(STRING, "secondwind-keep-alive"), ZERO, TRUE, NULL, NULL, source, described(TARGET));
        send(DETACH, ZERO, TRUE);
        await(DETACH);
    }

    @Override
    public void close() {
        try (socket) {
            send(CLOSE);
            await(CLOSE);
        } catch (IOException e) {
            // It was broken already.
        }
    }

    private void logIn(ConnectionFactory factory) throws IOException {
        exchange(SASL_HEADER);
        await(SASL_MECHANISMS);
        SaslMechanism mechanism = factory.getSaslConfig().getSaslMechanism(new String[] {"PLAIN", "EXTERNAL"});
        Assert.state(mechanism != null, "its SASL mechanism is neither PLAIN nor EXTERNAL");
        byte[] response = mechanism
                .handleChallenge(null, factory.getUsername(), factory.getPassword())
                .getBytes();
        send(SASL_INIT, text(SYMBOL, mechanism.getName()), sized(BINARY, response));
        byte[] outcome = await(SASL_OUTCOME);
        // After the descriptor comes a list with a short or a long head, and its first value is the code.
        if (outcome[outcome[3] == (byte) 0xc0 ? 7 : 13] != 0) {
            throw new IOException("the broker refused the login");
        }
    }

    private void begin(String vhost) throws IOException {
        exchange(AMQP_HEADER);
        send(OPEN, text(STRING, "secondwind-keep-alive"), text(STRING, "vhost:" + vhost));
        await(OPEN);
        send(BEGIN, NULL, ZERO, ONE, ONE);
        await(BEGIN);
    }

    private void exchange(byte[] header) throws IOException {
        socket.getOutputStream().write(header);
        if (!Arrays.equals(in.readNBytes(header.length), header)) {
            throw new IOException("the broker, or a proxy in front of it, does not speak AMQP 1.0");
        }
    }

    private void send(int descriptor, byte[]... fields) throws IOException {
        byte[] body = described(descriptor, fields);
        socket.getOutputStream()
                .write(ByteBuffer.allocate(8 + body.length)
                        .putInt(8 + body.length)
                        .put((byte) 2)
                        .put((byte) (descriptor == SASL_INIT ? 1 : 0))
                        .putShort((short) 0)
                        .put(body)
                        .array());
    }

    /** Skips other frames, and throws the broker's words if one of them reports an error. */
    private byte[] await(int wanted) throws IOException {
        while (true) {
            int size = in.readInt();
            int head = 4 * in.readUnsignedByte();
            if (head < 8 || size < head || size > MOST_FRAME_BYTES) {
                throw new IOException("the broker sent a frame that cannot be read");
            }
            in.skipNBytes(head - 5);
            byte[] body = in.readNBytes(size - head);
            int descriptor = body.length < 3 ? 0 : body[2];
            if (descriptor == DETACH || descriptor == END || descriptor == CLOSE) {
                String text = new String(body, UTF_8);
                // The name of each error begins like this.
                int error = text.indexOf("amqp:");
                if (error >= 0 || descriptor > wanted) {
                    throw new IOException(
                            error < 0
                                    ? "the broker hung up"
                                    : text.substring(error).replaceAll("[^ -~]+", " "));
                }
            }
            if (descriptor == wanted) {
                return body;
            }
        }
    }

    private static byte[] described(int descriptor, byte[]... fields) {
        ByteArrayOutputStream values = new ByteArrayOutputStream();
        Arrays.stream(fields).forEach(values::writeBytes);
        return ByteBuffer.allocate(12 + values.size())
                .put(new byte[] {0, 0x53, (byte) descriptor, (byte) 0xd0})
                .putInt(4 + values.size())
                .putInt(fields.length)
                .put(values.toByteArray())
                .array();
    }

    private static byte[] text(int code, String text) {
        return sized(code, text.getBytes(UTF_8));
    }

    private static byte[] sized(int code, byte[] bytes) {
        return ByteBuffer.allocate(5 + bytes.length)
                .put((byte) code)
                .putInt(bytes.length)
                .put(bytes)
                .array();
    }

    private static String percentEncoded(String name) {
        return URLEncoder.encode(name, UTF_8).replace("+", "%20").replace("*", "%2A");
    }
}
