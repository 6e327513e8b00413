package dev.secondwind.bench;

import dev.secondwind.rig.Rabbit;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a suite's {@code main} in a limited heap. */
final class SmallJvm {

    /** What that {@code main} is given. */
    record Arguments(int port, String vhost, Options options) {

        static Arguments parse(String[] arguments) {
            return new Arguments(
                    Integer.parseInt(arguments[0]),
                    arguments[1],
                    Options.parse(List.of(arguments).subList(2, arguments.length)));
        }
    }

    /** A system property of that JVM. */
    static final String MANAGEMENT_URI = "bench.management-uri";

    private SmallJvm() {}

    static double liveMegabytes() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / (1024.0 * 1024);
    }

    static void run(Suite suite, int heapMegabytes, Rabbit rabbit, String vhost, Options options) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx" + heapMegabytes + "m",
                "-XX:+ExitOnOutOfMemoryError",
                "-Dlogback.configurationFile=" + System.getProperty("logback.configurationFile"),
                "-D" + MANAGEMENT_URI + "=" + rabbit.managementUri(),
                "-cp",
                System.getProperty("java.class.path"),
                suite.getClass().getName(),
                String.valueOf(rabbit.amqpPort()),
                vhost));
        command.addAll(options.arguments());
        Process small = new ProcessBuilder(command).inheritIO().start();
        Runtime.getRuntime().addShutdownHook(new Thread(small::destroyForcibly));
        if (small.waitFor() != 0) {
            throw new IllegalStateException(
                    "Target MISSED: the JVM of " + suite.name() + " exited with " + small.exitValue());
        }
    }
}
