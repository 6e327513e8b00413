package dev.secondwind.demo;

import dev.secondwind.demo.shop.Shop;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.util.List;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;
import org.springframework.context.ConfigurableApplicationContext;

/** The entry point of bin/demo. */
public final class Demo {

    private Demo() {}

    public static void main(String[] arguments) throws InterruptedException {
        boolean once = List.of(arguments).equals(List.of("--once"));
        if (!once && arguments.length > 0) {
            System.err.println("Cannot use '" + String.join(" ", arguments) + "'. Usage: bin/demo [--once]");
            System.exit(2);
        }
        // Tomcat logs through java.util.logging, which would print past our logback.xml.
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
        System.out.println("Starting a throwaway RabbitMQ and the shop. The full log is target/demo/demo.log.");
        try (Rabbit rabbit = Rabbit.start();
                Client client = new Client(rabbit.amqpPort(), Walkthrough.VHOST);
                ConfigurableApplicationContext shop = new App(rabbit.amqpPort(), Walkthrough.VHOST)
                        .classes(Shop.class)
                        .properties(
                                "spring.config.location=file:application.yml",
                                "spring.main.web-application-type=servlet")
                        .start()) {
            new Walkthrough(shop, client, rabbit.management()).tell();
            // From here on, the log would bury the addresses below. It is still in the file.
            ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger("dev.secondwind")).detachAppender("console");
            OrderTraffic traffic = new OrderTraffic(shop, client);
            traffic.haveAnOutage();
            System.out.printf(
                    "%nManagement UI of RabbitMQ %s: %s (user %s, password %s)%n",
                    rabbit.version(), rabbit.managementUri(), Rabbit.USER, Rabbit.PASSWORD);
            System.out.printf("Its address for bin/console: amqp://%s:%d%n", Rabbit.HOST, rabbit.amqpPort());
            System.out.printf(
                    "Second Wind's console: http://127.0.0.1:%s/actuator/secondwind%n",
                    shop.getEnvironment().getProperty("local.server.port"));
            if (!once) {
                System.out.println("Two orders a second keep coming. Ctrl-C stops the shop and removes the broker.");
                traffic.goOn();
            }
        }
    }
}
