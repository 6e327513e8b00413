package dev.secondwind.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The run's handle on one application, over all the processes that it has been. */
final class Application implements AutoCloseable {

    private static final AtomicLong PROCESSES = new AtomicLong();

    private final String name;
    private final Options options;
    private final List<String> properties;
    private final Consumer<Event> checker;
    private final Path records;
    private final InputStream tail;
    private final Map<Event.Type, Event> latest = new java.util.EnumMap<>(Event.Type.class);

    /** When the listener was called, leaving out calls within 20 ms of an earlier one. */
    private final NavigableSet<Long> calls = new TreeSet<>();

    private String unfinishedLine = "";
    private Process process;

    /** @param container simple or direct, which also names the application */
    Application(String container, String addresses, Options options, Consumer<Event> checker) throws IOException {
        this.name = container;
        this.options = options;
        this.checker = checker;
        this.records = Files.createFile(options.folder().resolve(name + ".records"));
        this.tail = Files.newInputStream(records);
        String listener = "spring.rabbitmq.listener." + container;
        this.properties = List.of(
                "spring.rabbitmq.addresses=" + addresses,
                "spring.rabbitmq.username=" + Workload.USER,
                "spring.rabbitmq.password=" + Workload.USER,
                "spring.rabbitmq.listener.type=" + container,
                listener + ".retry.enabled=" + options.stock(),
                listener + ".retry.max-retries=" + Workload.DELAYS.size(),
                listener + ".retry.initial-interval=1ms");
    }

    String name() {
        return name;
    }

    void launch() {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:+ExitOnOutOfMemoryError",
                "-Dlogback.configurationFile=src/chaos/logback.xml",
                "-Dchaos.records=" + records,
                "-Dchaos.seed=" + options.seed(),
                "-Dchaos.rate=" + options.rate() / 2,
                "-Dchaos.stock=" + options.stock(),
                "-Dchaos.first=" + PROCESSES.incrementAndGet() * Workload.NUMBERS_PER_PROCESS,
                "-cp",
                System.getProperty("java.class.path"),
                Subject.class.getName()));
        command.addAll(properties);
        read();
        latest.clear();
        process = Unchecked.get(() -> new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(
                        options.folder().resolve(name + ".log").toFile()))
                .start());
    }

    void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    void tell(Subject.Command command) {
        Unchecked.run(() -> {
            process.getOutputStream().write((command + "\n").getBytes(UTF_8));
            process.getOutputStream().flush();
        });
    }

    /** Waits for an event of this type that has not been waited for yet. */
    Event await(Event.Type type) {
        return Waiting.await(type + " from the " + name + " application")
                .atMost(Duration.ofMinutes(2))
                .until(
                        () -> {
                            Assert.state(
                                    process.isAlive(),
                                    () -> "The %s application has ended. Its log is in %s"
                                            .formatted(name, options.folder()));
                            read();
                            return latest.remove(type);
                        },
                        Objects::nonNull);
    }

    /** The first call of the listener from this time on, or null if there has been none. */
    @Nullable
    Long firstCallFrom(long time) {
        read();
        return calls.ceiling(time);
    }

    /** The longest time without a call, from this time to the latest call. */
    long longestPauseFrom(long time) {
        long longest = 0;
        long previous = time;
        for (long call : calls.tailSet(time)) {
            longest = Math.max(longest, call - previous);
            previous = call;
        }
        return longest;
    }

    /** Hands the new records to the checker. */
    void read() {
        String[] lines = (unfinishedLine + new String(Unchecked.get(tail::readAllBytes), UTF_8)).split("\n", -1);
        unfinishedLine = lines[lines.length - 1];
        for (int i = 0; i < lines.length - 1; i++) {
            Event event = Event.parse(lines[i]);
            latest.put(event.type(), event);
            if ((event.type() == Event.Type.SUCCEEDED || event.type() == Event.Type.FAILED)
                    && (calls.isEmpty() || event.at() - calls.last() >= 20)) {
                calls.add(event.at());
            }
            checker.accept(event);
        }
    }

    @Override
    public void close() throws IOException {
        kill();
        tail.close();
    }
}
