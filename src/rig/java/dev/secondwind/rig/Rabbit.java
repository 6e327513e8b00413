package dev.secondwind.rig;

import java.net.URI;
import java.nio.file.Path;

/** A private, throwaway RabbitMQ node on loopback. Closing it, or ending the JVM, leaves nothing behind. */
public interface Rabbit extends AutoCloseable {

    String HOST = "127.0.0.1";
    String USER = "guest";
    String PASSWORD = "guest";

    /** Starts the broker that bin/find-broker names. The working directory must be the checkout. */
    static Rabbit start() {
        String found =
                Commands.output(new ProcessBuilder("bin/find-broker").redirectError(ProcessBuilder.Redirect.INHERIT));
        return found.equals("docker") ? new DockerRabbit() : LocalRabbit.start(Path.of(found));
    }

    int amqpPort();

    URI managementUri();

    /** Runs rabbitmqctl against this node and returns what it printed. Throws if it fails. */
    String ctl(String... arguments);

    /** For channels that open from now on, until the result is closed: half a second. */
    default AutoCloseable shortenConsumerTimeout() {
        String set =
                "application:set_env(rabbit, consumer_timeout, %d), application:set_env(rabbit, channel_tick_interval, %d).";
        ctl("eval", set.formatted(500, 100));
        return () -> ctl("eval", set.formatted(1_800_000, 60_000));
    }

    default Management management() {
        return new Management(managementUri());
    }

    /** Such as "4.2.5". */
    default String version() {
        return management().get("overview").path("rabbitmq_version").asString();
    }

    @Override
    void close();
}
