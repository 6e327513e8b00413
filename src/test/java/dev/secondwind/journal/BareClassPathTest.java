package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.MessageJournal;
import dev.secondwind.MessageSender;
import dev.secondwind.rig.App;
import dev.secondwind.support.BrokerTest;
import java.io.File;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** In a JVM of its own, as hiding classes from a context would not hide them from ours. */
class BareClassPathTest extends BrokerTest {

    private static final Pattern OPTIONAL = Pattern.compile(
            "actuator|health|jackson|cloud|integration|web|tomcat|reactor|security|spring-retry|micrometer-(core|metrics|jakarta)|spring-boot-micrometer|spring-boot-(starter-)?(amqp|http|servlet)|selenium");

    public static final class Main {
        public static void main(String[] arguments) {
            App app = new App(Integer.parseInt(arguments[0]), arguments[1])
                    .properties("secondwind.journal.enabled=true", "secondwind.consumers.billing.topic=orders");
            try (var context = app.start()) {
                String id = context.getBean(MessageSender.class).send("orders", "order", "x");
                System.out.println(context.getBean(MessageJournal.class)
                        .find(id)
                        .groups()
                        .get(0)
                        .status());
            }
            try {
                new App(Integer.parseInt(arguments[0]), arguments[1])
                        .properties("secondwind.journal.enabled=true", "secondwind.defaults.business-key=/order")
                        .start()
                        .close();
            } catch (RuntimeException e) {
                System.out.println(e.getMessage());
            }
        }
    }

    @Test
    void theSenderAndTheJournalNeedNoOptionalDependency() throws Exception {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !entry.endsWith(".jar")
                        || !OPTIONAL.matcher(new File(entry).getName()).find())
                .collect(Collectors.joining(File.pathSeparator));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process process = new ProcessBuilder(
                        java,
                        "-XX:TieredStopAtLevel=1",
                        "-Dlogback.configurationFile=none",
                        "-cp",
                        classPath,
                        Main.class.getName(),
                        String.valueOf(rabbit.amqpPort()),
                        vhost)
                .redirectErrorStream(true)
                .start();
        closeAfter(process::destroyForcibly);

        String output = new String(process.getInputStream().readAllBytes(), UTF_8);

        assertThat(output).contains("NOT_ONLINE", "A JSON pointer needs Jackson");
        assertThat(process.waitFor()).isZero();
    }
}
