package dev.secondwind.support;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Waiting;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.function.Executable;

/**
 * Gives each test a virtual host of its own on the JVM's one broker, and cleans up after it. Tests run concurrently, so
 * one that affects the whole broker (an alarm, a restart) must be {@code @Isolated}.
 */
public abstract class BrokerTest {

    // A future, so that a broker that cannot start fails every test with the cause, and is tried once.
    private static final CompletableFuture<Rabbit> BROKER =
            CompletableFuture.supplyAsync(Rabbit::start, work -> new Thread(work, "start-rabbit").start());
    private static final AtomicInteger NAMES = new AtomicInteger();

    private final Deque<Executable> cleanUps = new ConcurrentLinkedDeque<>();

    protected final Rabbit rabbit = BROKER.join();
    protected final Management management = rabbit.management();
    protected final String vhost = newVhost();
    protected final Client client = closeAfter(new Client(rabbit.amqpPort(), vhost));

    /** A name that no other test uses. The queue is not declared. Applications see it as ${test.queue}. */
    protected final String queue = unique("q");

    protected final String dlq = queue + ".dlq";

    /** The log lines that mention this test's queue. */
    protected final Logs logs = Logs.mentioning(queue);

    /** For a test that cannot extend this class. */
    public static Rabbit broker() {
        return BROKER.join();
    }

    /** Of a fixed width, so that no name contains another. */
    protected static String unique(String prefix) {
        return "%s%05d".formatted(prefix, NAMES.incrementAndGet());
    }

    protected static ConditionFactory await() {
        return Waiting.await("the test's condition");
    }

    /** An application on this test's virtual host. It is closed after the test, unless the test does so earlier. */
    protected final App app(String... properties) {
        return new App(rabbit.amqpPort(), vhost, this::closeAfter)
                .properties("test.queue=" + queue)
                .properties(properties);
    }

    protected final Link link() {
        return closeAfter(Link.to(rabbit.amqpPort()));
    }

    protected final String newVhost() {
        String name = unique("vhost");
        management.createVhost(name);
        cleanUps.push(() -> management.deleteVhost(name));
        return name;
    }

    /** A user with these permissions on this test's virtual host. Its password is its name. */
    protected final String newUser(String configure, String write, String read) {
        String name = unique("user");
        management.createUser(name, name);
        cleanUps.push(() -> management.deleteUser(name));
        management.permit(vhost, name, configure, write, read);
        return name;
    }

    /** Closes the resource after the test, before everything that was opened earlier. */
    protected final <T extends AutoCloseable> T closeAfter(T resource) {
        cleanUps.push(resource::close);
        return resource;
    }

    @AfterEach
    final void cleanUp() {
        Assertions.assertAll("clean-up", cleanUps);
    }
}
