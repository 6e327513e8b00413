package dev.secondwind.rig;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

public final class Ports {

    // Below the range of outgoing connections, one of which could take a port before its owner binds it.
    private static final AtomicInteger NEXT =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(16_000, 30_000));

    private Ports() {}

    /** A loopback port that nothing listens on, and that this JVM has not handed out before. */
    public static int free() {
        while (true) {
            int port = NEXT.getAndIncrement();
            try (ServerSocket socket = listen(port)) {
                return socket.getLocalPort();
            } catch (IOException taken) {
                // Try the next one.
            }
        }
    }

    static ServerSocket listen(int port) throws IOException {
        return new ServerSocket(port, 128, InetAddress.getLoopbackAddress());
    }
}
