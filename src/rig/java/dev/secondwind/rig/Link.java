package dev.secondwind.rig;

import dev.secondwind.concurrent.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;

/** A TCP proxy between two loopback ports that fails on request, as a network does. */
public final class Link implements AutoCloseable {

    private final ServerSocket entrance = Unchecked.get(() -> Ports.listen(Ports.free()));
    private final int targetPort;
    private final Duration delay;

    // Guarded by this, which is never held across a read or a write.
    private final Set<Socket> sockets = new HashSet<>();
    private boolean refusing;
    private boolean requestsStalled;
    private boolean repliesStalled;

    private Link(int targetPort, Duration delay) {
        this.targetPort = targetPort;
        this.delay = delay;
    }

    public static Link to(int targetPort) {
        return to(targetPort, Duration.ZERO);
    }

    /** Bytes take this much longer in each direction, and those behind them do not wait. */
    public static Link to(int targetPort, Duration delay) {
        Link link = new Link(targetPort, delay);
        inBackground(link::acceptAll);
        return link;
    }

    public int port() {
        return entrance.getLocalPort();
    }

    /** Drops the open connections, and whatever was stalled in them. New ones are still accepted. */
    public synchronized void cut() {
        sockets.forEach(socket -> Unchecked.run(socket::close));
        sockets.clear();
        notifyAll();
    }

    /** Holds back all bytes, in both directions, until {@link #restore()}. */
    public synchronized void stall() {
        requestsStalled = true;
        repliesStalled = true;
    }

    /** Holds back only what the broker sends, so that a publish arrives and its confirm does not. */
    public synchronized void stallReplies() {
        repliesStalled = true;
    }

    /** Hangs up on new connections until {@link #restore()}. Open ones go on, unless they are cut. */
    public synchronized void refuse() {
        refusing = true;
    }

    public synchronized void restore() {
        refusing = false;
        requestsStalled = false;
        repliesStalled = false;
        notifyAll();
    }

    @Override
    public synchronized void close() {
        refuse();
        Unchecked.run(entrance::close);
        cut();
    }

    private void acceptAll() {
        while (!entrance.isClosed()) {
            try {
                connect(entrance.accept());
            } catch (IOException closedOrUnreachable) {
                // The client sees its connection end, which is all that a network would tell it.
            }
        }
    }

    private synchronized void connect(Socket client) throws IOException {
        if (refusing) {
            client.close();
            return;
        }
        Socket target;
        try {
            target = new Socket(InetAddress.getLoopbackAddress(), targetPort);
        } catch (IOException e) {
            client.close();
            throw e;
        }
        sockets.add(client);
        sockets.add(target);
        inBackground(() -> pump(client, target, false));
        inBackground(() -> pump(target, client, true));
    }

    private void pump(Socket from, Socket to, boolean replies) {
        byte[] buffer = new byte[64 * 1024];
        ScheduledExecutorService later = Threads.single("link-delay");
        try (from;
                to) {
            to.setTcpNoDelay(true);
            for (int read; (read = from.getInputStream().read(buffer)) >= 0; ) {
                awaitFlow(from, replies);
                if (delay.isZero()) {
                    to.getOutputStream().write(buffer, 0, read);
                } else {
                    byte[] bytes = Arrays.copyOf(buffer, read);
                    Threads.after(
                            later,
                            delay,
                            () -> Unchecked.run(() -> to.getOutputStream().write(bytes)));
                }
            }
        } catch (IOException | InterruptedException ended) {
            // Closing both sockets passes the end on.
        }
        later.shutdownNow();
        synchronized (this) {
            sockets.remove(from);
            notifyAll();
        }
    }

    private synchronized void awaitFlow(Socket from, boolean replies) throws InterruptedException {
        while ((replies ? repliesStalled : requestsStalled) && !from.isClosed()) {
            wait();
        }
    }

    private static void inBackground(Runnable work) {
        Thread thread = new Thread(work, "link");
        thread.setDaemon(true);
        thread.start();
    }
}
