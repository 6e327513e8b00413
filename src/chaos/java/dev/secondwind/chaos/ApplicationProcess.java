package dev.secondwind.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.MessageSender;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.File;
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
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The run's handle on one application, over all the processes that it has been. */
final class ApplicationProcess implements AutoCloseable {

    private static final AtomicLong PROCESSES = new AtomicLong();

    private final String name;
    private final Options options;
    private final List<String> properties;
    private final Consumer<Event> checker;
    private final Path records;
    private final InputStream tail;
    private final Map<Event.Type, Event> latest = new java.util.EnumMap<>(Event.Type.class);

    /** When the fast listener was called, leaving out calls within 20 ms of an earlier one. */
    private final NavigableSet<Long> calls = new TreeSet<>();

    private String unfinishedLine = "";
    private Process process;

    /** @param container simple or direct, which also names the application */
    ApplicationProcess(String container, String addresses, Options options, Consumer<Event> checker)
            throws IOException {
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
                "-Dchaos.production=" + options.production(),
                "-Dchaos.first=" + PROCESSES.incrementAndGet() * Workload.NUMBERS_PER_PROCESS,
                "-cp",
                classPath(),
                ApplicationMain.class.getName()));
        if (options.keyed()) {
            command.add(1, "-Dchaos.shared-records=" + options.sharedRecords());
        }
        command.addAll(properties);
        if (options.orderedBy()) {
            command.add("secondwind.consumers.work.ordered-by=" + Workload.KEY_HEADER);
            command.add("secondwind.consumers.work.parallel-keys=" + Workload.PARALLEL_KEYS);
            if (options.production()) {
                command.add("secondwind.consumers.work.queue=" + Workload.QUEUE);
            }
        }
        read();
        latest.clear();
        process = Unchecked.get(() -> new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(
                        options.folder().resolve(name + ".log").toFile()))
                .start());
    }

    private String classPath() {
        Path starter = Path.of(Unchecked.get(
                MessageSender.class.getProtectionDomain().getCodeSource().getLocation()::toURI));
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(Path::of)
                .map(entry -> Unchecked.get(() -> Files.exists(entry) && Files.isSameFile(entry, starter))
                        ? options.starter().orElse(entry)
                        : entry)
                .map(Path::toString)
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Closes its Spring context, as a deploy does, and waits for the process to end. */
    void shutDown() {
        tell(ApplicationMain.Command.SHUT_DOWN);
        Waiting.await("the " + name + " application to shut down")
                .atMost(Duration.ofMinutes(2))
                .until(() -> !process.isAlive());
    }

    void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    void tell(ApplicationMain.Command command) {
        tell(command, Workload.QUEUE);
    }

    /** Has it do an operation on the queue, and says whether that succeeded. */
    boolean ask(ApplicationMain.Command command, String queue) {
        tell(command, queue);
        return await(Event.Type.ANSWERED).number() == 1;
    }

    private void tell(ApplicationMain.Command command, String queue) {
        Unchecked.run(() -> {
            process.getOutputStream().write((command + " " + queue + "\n").getBytes(UTF_8));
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

    /** 0 if there has been none. */
    long latestCall() {
        read();
        return calls.isEmpty() ? 0 : calls.last();
    }

    /** The longest time in which none of them called its listener, from this time to the latest call. */
    static long longestPauseFrom(long time, List<ApplicationProcess> applications) {
        NavigableSet<Long> calls = new TreeSet<>();
        applications.forEach(application -> calls.addAll(application.calls.tailSet(time)));
        long longest = 0;
        long previous = time;
        for (long call : calls) {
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
                    && !Workload.isSlow(event.number())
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
