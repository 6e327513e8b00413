package dev.secondwind.demo;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs the application that bin/check-outside has built, given as its folder, and fails a message in it. */
public final class OutsideCheck {

    private OutsideCheck() {}

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        Path output = folder.resolve("output.txt");
        try (Rabbit rabbit = Rabbit.start();
                Client client = new Client(rabbit.amqpPort(), "/")) {
            client.declare("invoices");
            client.publish("invoices", "invoice-1");
            Process application = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-jar",
                            "target/outside.jar",
                            "--spring.rabbitmq.addresses=" + Rabbit.HOST + ":" + rabbit.amqpPort(),
                            "--secondwind.defaults.delays=100ms,200ms")
                    .directory(folder.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(output.toFile())
                    .start();
            try {
                GetResponse parked = client.take("invoices.dlq");
                assertThat(Client.text(parked)).isEqualTo("invoice-1");
                assertThat(Client.header(parked, "x-exception-message")).contains("Cannot bill invoice-1");
                List<String> calls = Files.readAllLines(output).stream()
                        .filter(line -> line.startsWith("Attempt "))
                        .toList();
                assertThat(calls).containsExactly("Attempt 1", "Attempt 2", "Attempt 3");
            } catch (RuntimeException | AssertionError e) {
                System.err.println(Files.readString(output));
                throw e;
            } finally {
                application.destroyForcibly().waitFor();
            }
        }
        System.out.println("An application with only the starter's jar retried a message twice and parked it.");
    }
}
