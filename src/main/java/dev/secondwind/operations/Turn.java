package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.Broker;
import dev.secondwind.control.Wire;
import dev.secondwind.publish.Threads;
import dev.secondwind.topology.Arguments;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;
import org.springframework.util.DigestUtils;

/**
 * A lock across all instances, which the broker frees if its holder dies: an exclusive queue. That is exclusive only
 * between connections, so a semaphore does the same within this instance.
 */
final class Turn implements AutoCloseable {

    private static final Duration LONGEST_PAUSE = Duration.ofMillis(400);

    private final Semaphore local;
    private final Wire wire;
    private final String lock;

    private Turn(Semaphore local, Wire wire, String lock) {
        this.local = local;
        this.wire = wire;
        this.lock = lock;
    }

    /** @param whileWaiting called between tries; it throws to give up */
    static Turn take(Broker broker, Semaphore local, String name, Runnable whileWaiting) {
        String lock = "secondwind.lock." + DigestUtils.md5DigestAsHex(name.getBytes(UTF_8));
        for (long pause = 20; ; pause = Math.min(2 * pause, LONGEST_PAUSE.toMillis())) {
            if (local.tryAcquire()) {
                Turn turn = null;
                try {
                    turn = tryLock(broker, local, lock);
                    if (turn != null) {
                        return turn;
                    }
                } finally {
                    if (turn == null) {
                        local.release();
                    }
                }
            }
            whileWaiting.run();
            Threads.waitWhile(() -> true, Duration.ofMillis(pause));
            Assert.state(!Thread.currentThread().isInterrupted(), "The application is stopping");
        }
    }

    /** Long enough for one who waits to find the turn free. */
    static void letOthersIn() {
        Threads.waitWhile(() -> true, LONGEST_PAUSE.plusMillis(100));
    }

    /** What is done through it ends when the lock is lost, as they share a connection. */
    Wire wire() {
        return wire;
    }

    @Override
    public void close() {
        try (wire) {
            wire.call(channel -> channel.queueDelete(lock));
        } catch (AmqpException e) {
            LogFactory.getLog(Turn.class).debug("The lock went with its connection", e);
        } finally {
            local.release();
        }
    }

    private static @Nullable Turn tryLock(Broker broker, Semaphore local, String lock) {
        Wire wire = new Wire(broker);
        try {
            wire.call(channel -> channel.queueDeclare(lock, false, true, false, Map.of(Arguments.TYPE, "classic")));
            return new Turn(local, wire, lock);
        } catch (AmqpException e) {
            wire.close();
            if (Wire.refusal(e) == AMQP.RESOURCE_LOCKED) {
                return null;
            }
            throw e;
        }
    }
}
