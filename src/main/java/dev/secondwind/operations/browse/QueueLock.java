package dev.secondwind.operations.browse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.broker.admin.OperationsConnection;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.concurrent.Threads;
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
public final class QueueLock implements AutoCloseable {

    private static final Duration MAX_RETRY_DELAY = Duration.ofMillis(400);

    private static final BackOff RETRY = BackOff.doubling(Duration.ofMillis(20), MAX_RETRY_DELAY);

    private final Semaphore local;
    private final AdminChannels admin;
    private final String lockQueue;

    private QueueLock(Semaphore local, AdminChannels admin, String lockQueue) {
        this.local = local;
        this.admin = admin;
        this.lockQueue = lockQueue;
    }

    /** @param whileWaiting called between tries; it throws to give up */
    static QueueLock take(OperationsConnection connection, Semaphore local, String name, Runnable whileWaiting) {
        String lockQueue = "secondwind.lock." + DigestUtils.md5DigestAsHex(name.getBytes(UTF_8));
        for (int tries = 0; ; tries++) {
            if (local.tryAcquire()) {
                QueueLock lock = null;
                try {
                    lock = tryLock(connection, local, lockQueue);
                    if (lock != null) {
                        return lock;
                    }
                } finally {
                    if (lock == null) {
                        local.release();
                    }
                }
            }
            whileWaiting.run();
            Threads.sleep(RETRY.delay(tries));
            Assert.state(!Thread.currentThread().isInterrupted(), "The application is stopping");
        }
    }

    /** Long enough for one who waits to find the lock free. */
    public static void yieldToWaiters() {
        Threads.sleep(MAX_RETRY_DELAY.plusMillis(100));
    }

    /** What is done through it ends when the lock is lost, as they share a connection. */
    public AdminChannels admin() {
        return admin;
    }

    @Override
    public void close() {
        try (admin) {
            admin.call(channel -> channel.queueDelete(lockQueue));
        } catch (AmqpException e) {
            LogFactory.getLog(QueueLock.class).debug("The lock went with its connection", e);
        } finally {
            local.release();
        }
    }

    private static @Nullable QueueLock tryLock(OperationsConnection connection, Semaphore local, String lockQueue) {
        AdminChannels admin = connection.admin();
        try {
            admin.call(
                    channel -> channel.queueDeclare(lockQueue, false, true, false, Map.of(Arguments.TYPE, "classic")));
            return new QueueLock(local, admin, lockQueue);
        } catch (AmqpException e) {
            admin.close();
            if (AdminChannels.refusal(e) == AMQP.RESOURCE_LOCKED) {
                return null;
            }
            throw e;
        }
    }
}
