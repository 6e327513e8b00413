package dev.secondwind.console;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterOperations;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.bridge.SLF4JBridgeHandler;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.util.Assert;

/** The entry point of bin/console: an application with no listener, which is given its queues. */
public final class Console {

    private static final String USAGE = """
            Usage: bin/console [OPTION...] QUEUE[=DEAD_LETTER_QUEUE]...

              QUEUE              a consumer's queue; its dead letters are in QUEUE.dlq unless you name another
              --uri=URI          amqp[s]://user:password@host:port/vhost. The variable RABBITMQ_URI keeps the
                                 password out of the process list. The default is guest on localhost
              --port=8089        of the console, on 127.0.0.1; 0 takes any free one
              --write            allows replay, discard and import. Without it, you can only look
              --secondwind.KEY=VALUE, --spring.KEY=VALUE
                                 any other property, such as --secondwind.dead-letters.unlimited=orders.dlq
            """;

    @EnableAutoConfiguration
    static class Application {}

    private Console() {}

    public static void main(String[] arguments) {
        if (List.of(arguments).contains("--help")) {
            System.out.print(USAGE);
            return;
        }
        Map<String, Object> properties;
        try {
            properties = properties(arguments);
        } catch (IllegalArgumentException e) {
            System.err.print(e.getMessage() + "\n\n" + USAGE);
            System.exit(2);
            return;
        }
        try {
            serve(properties);
        } catch (RuntimeException e) {
            System.err.println("The console cannot start: "
                    + NestedExceptionUtils.getMostSpecificCause(e).getMessage());
            System.exit(1);
        }
    }

    private static void serve(Map<String, Object> properties) {
        System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
        // Tomcat logs through java.util.logging, which would print past our logback.xml.
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
        StandardEnvironment environment = new StandardEnvironment();
        // A variable such as SPRING_RABBITMQ_ADDRESSES or MANAGEMENT_SERVER_PORT must not override the options.
        environment.getPropertySources().remove(StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME);
        environment.getPropertySources().addFirst(new MapPropertySource("options", properties));
        ConfigurableApplicationContext context = new SpringApplicationBuilder(Application.class)
                .environment(environment)
                .run();
        context.getBean(ConnectionFactory.class).createConnection().close();
        for (DeadLetterOperations.QueueSummary queue :
                context.getBean(DeadLetterOperations.class).queues()) {
            System.out.printf(
                    "%s: %s%n",
                    queue.queue(),
                    requireNonNullElse(
                            queue.problem(),
                            "%,d dead letters in %s".formatted(queue.deadLetters(), queue.deadLetterQueue())));
        }
        System.out.printf(
                "Console: http://127.0.0.1:%s/actuator/secondwind%n",
                context.getEnvironment().getProperty("local.server.port"));
        System.out.println(
                properties.containsValue("unrestricted")
                        ? "Ctrl-C stops it."
                        : "It is read-only; --write allows changes. Ctrl-C stops it.");
    }

    private static Map<String, Object> properties(String[] arguments) {
        Map<String, Object> properties = new HashMap<>(Map.of(
                "spring.application.name",
                "console",
                "spring.config.name",
                "none",
                "spring.main.banner-mode",
                "off",
                "spring.main.log-startup-info",
                "false",
                "server.address",
                "127.0.0.1",
                "server.port",
                "8089",
                "server.forward-headers-strategy",
                "none",
                "secondwind.dead-letters.hosts",
                "127.0.0.1,localhost",
                "management.endpoints.web.exposure.include",
                "secondwind,deadletters,messages",
                "management.endpoints.access.default",
                "read-only"));
        String uri = requireNonNullElse(System.getenv("RABBITMQ_URI"), "amqp://localhost");
        List<String> queues = new ArrayList<>();
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (!argument.startsWith("-")) {
                queues.add(argument);
            } else if (argument.equals("--write")) {
                properties.put("management.endpoints.access.default", "unrestricted");
            } else if (argument.startsWith("--uri=")) {
                uri = parts[1];
            } else if (argument.matches("--port=[0-9]{1,5}")) {
                properties.put("server.port", parts[1]);
            } else if (argument.matches("--(secondwind|spring)\\.[^=]+=.*")) {
                properties.put(parts[0].substring(2), parts[1]);
            } else {
                throw new IllegalArgumentException("Cannot use " + parts[0] + " like that.");
            }
        }
        Assert.isTrue(!queues.isEmpty(), "Name at least one queue.");
        properties.put("secondwind.dead-letters.queues", String.join(",", queues));
        connection(uri).forEach((name, value) -> properties.putIfAbsent("spring.rabbitmq." + name, value));
        return properties;
    }

    private static Map<String, Object> connection(String uri) {
        com.rabbitmq.client.ConnectionFactory parsed = new com.rabbitmq.client.ConnectionFactory();
        try {
            parsed.setUri(uri);
        } catch (URISyntaxException | GeneralSecurityException | RuntimeException e) {
            // Without the cause, whose message would show the password.
            throw new IllegalArgumentException(
                    "The broker's address must look like amqp://user:password@host:5672/vhost, with special characters percent-encoded.");
        }
        return Map.of(
                "host", parsed.getHost(),
                "port", parsed.getPort(),
                "username", parsed.getUsername(),
                "password", parsed.getPassword(),
                "virtual-host", parsed.getVirtualHost().isEmpty() ? "/" : parsed.getVirtualHost(),
                "ssl.enabled", parsed.isSSL());
    }
}
