package dev.secondwind.rig;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One rabbitmq-server process, with its own ports and data. Nodes of the same home can join a cluster. */
final class LocalNode {

    private static final String DELAYED_EXCHANGE = "rabbitmq_delayed_message_exchange";

    private final int amqpPort = Ports.free();
    private final int managementPort = Ports.free();
    private final Map<String, String> variables = new HashMap<>();
    private final ErlangHome home;
    private final Path folder;
    private @Nullable Process server;

    LocalNode(ErlangHome home, String name) {
        this.home = home;
        this.folder = home.folder().resolve(name);
        variables.put("RABBITMQ_NODENAME", name + "@localhost");
        variables.put("RABBITMQ_DIST_PORT", String.valueOf(Ports.free()));
        Map.of(
                        "RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf",
                        "RABBITMQ_CONFIG_FILE", "rabbitmq.conf",
                        "RABBITMQ_CONFIG_FILES", "conf.d",
                        "RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config",
                        "RABBITMQ_ENABLED_PLUGINS_FILE", "enabled_plugins",
                        "RABBITMQ_MNESIA_BASE", "data",
                        "RABBITMQ_LOG_BASE", "log")
                .forEach((variable, file) ->
                        variables.put(variable, folder.resolve(file).toString()));
    }

    int amqpPort() {
        return amqpPort;
    }

    URI managementUri() {
        return URI.create("http://%s:%d/".formatted(Rabbit.HOST, managementPort));
    }

    void configure() throws IOException {
        Files.createDirectories(folder.resolve("conf.d"));
        Files.writeString(folder.resolve("rabbitmq.conf"), """
                listeners.tcp.1 = %1$s:%2$d
                management.tcp.ip = %1$s
                management.tcp.port = %3$d
                collect_statistics_interval = 500
                """.formatted(Rabbit.HOST, amqpPort, managementPort));
        String extra = System.getenv().getOrDefault("RABBITMQ_EXTRA_PLUGINS", "");
        if (!extra.isEmpty()) {
            if (!Files.isDirectory(Path.of(extra))) {
                throw new IllegalArgumentException("RABBITMQ_EXTRA_PLUGINS is " + extra + ", which is not a folder.");
            }
            variables.put(
                    "RABBITMQ_PLUGINS_DIR",
                    bundledPlugins() + File.pathSeparator + Path.of(extra).toAbsolutePath());
        }
        // The broker passes over a listed plugin that it does not have.
        Files.writeString(
                folder.resolve("enabled_plugins"),
                "[rabbitmq_management,rabbitmq_shovel,rabbitmq_shovel_management," + DELAYED_EXCHANGE + "].");
    }

    private String bundledPlugins() {
        return run("rabbitmq-plugins", "directories", "--offline", "--quiet")
                .lines()
                .filter(line -> line.startsWith("Plugin archives directory: "))
                .map(line -> line.substring(line.indexOf(": ") + 2))
                .findFirst()
                .orElseThrow();
    }

    /** Starts the process on the data that is there, and returns once it serves clients. */
    void start() throws IOException {
        Path output = folder.resolve("output.txt");
        Process started = home.command("rabbitmq-server", List.of(), variables)
                .redirectOutput(output.toFile())
                .start();
        server = started;
        Waiting.await("RabbitMQ to start").atMost(Duration.ofMinutes(3)).until(() -> {
            if (!started.isAlive()) {
                throw new IllegalStateException("RabbitMQ did not start:\n" + Files.readString(output));
            }
            return Files.readString(output).contains("completed with");
        });
        Waiting.await("the AMQP listener").ignoreExceptions().until(() -> {
            new Client(amqpPort, "/").close();
            return true;
        });
    }

    /** Ends the process as a power cut would. */
    void kill() {
        if (server != null) {
            List<ProcessHandle> processes = Stream.concat(server.descendants(), Stream.of(server.toHandle()))
                    .toList();
            processes.forEach(ProcessHandle::destroyForcibly);
            server.onExit().join();
        }
    }

    /** Ends the process in order, as a service manager does. */
    void stop() {
        signal("TERM");
        Waiting.await("RabbitMQ to stop").atMost(Duration.ofMinutes(2)).until(() -> !server.isAlive());
    }

    /** Signals the Erlang VM, which can run below the start script. */
    void signal(String name) {
        ProcessHandle vm = Stream.concat(Stream.of(server.toHandle()), server.descendants())
                .filter(process -> process.info().command().orElse("").endsWith("beam.smp"))
                .findFirst()
                .orElseThrow();
        Commands.output(new ProcessBuilder("sh", "-c", "kill -" + name + " " + vm.pid()));
    }

    String run(String tool, String... arguments) {
        // The CLI is an Erlang node too, and by default all CLIs of a machine compete for eleven ports.
        String port = String.valueOf(Ports.free());
        Map<String, String> all = new HashMap<>(variables);
        all.put("RABBITMQ_CTL_DIST_PORT_MIN", port);
        all.put("RABBITMQ_CTL_DIST_PORT_MAX", port);
        return Commands.output(home.command(tool, List.of(arguments), all));
    }
}
