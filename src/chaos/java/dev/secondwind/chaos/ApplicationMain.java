package dev.secondwind.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.MessageSender;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.retry.MessageRecoverer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/**
 * One application process: a producer and a consumer. It takes commands on standard input, and ends with it. It uses only
 * the starter's public API, so that it also runs on another build of the starter.
 */
public final class ApplicationMain {

    enum Command {
        REPLAY,
        PAUSE,
        RESUME,
        SEARCH,
        /** Stops the producer, and lets the slow listener work off its backlog at full speed. */
        FINISH,
        SHUT_DOWN,
        MEASURE
    }

    private static final Log log = LogFactory.getLog(ApplicationMain.class);

    /** Stock Spring's way, as its manual sets it up. */
    static class StockSpring {
        @Bean
        MessageRecoverer recoverer(RabbitTemplate template) {
            template.setUsePublisherConnection(true);
            return new RepublishMessageRecoverer(template, "", Workload.DLQ);
        }
    }

    /** A direct container calls its listeners on the client's threads, and by default there is one for each core. */
    private static final class MoreClientThreads implements BeanPostProcessor {
        @Override
        public Object postProcessBeforeInitialization(Object bean, String name) {
            if (bean instanceof AbstractConnectionFactory factory) {
                factory.setExecutor(Executors.newCachedThreadPool());
            }
            return bean;
        }
    }

    private final long seed = Long.getLong("chaos.seed");
    private final boolean production = Boolean.getBoolean("chaos.production");

    /** Unbuffered, so that a line is with the kernel before the ack that follows it, and survives kill -9. */
    private final FileOutputStream records;

    /** In a keyed run, both applications also append here, which puts their events in one order. */
    private final @Nullable FileOutputStream sharedRecords;

    /** In a keyed run, the next number of each key that has no send in flight. */
    private final Queue<Long> nextOfKeys = new ConcurrentLinkedQueue<>();

    private volatile boolean sending = true;
    private volatile boolean slow = true;

    private ApplicationMain(FileOutputStream records, @Nullable FileOutputStream sharedRecords) {
        this.records = records;
        this.sharedRecords = sharedRecords;
    }

    public static void main(String[] properties) throws IOException {
        String shared = System.getProperty("chaos.shared-records");
        try (FileOutputStream records = new FileOutputStream(System.getProperty("chaos.records"), true);
                FileOutputStream sharedRecords = shared == null ? null : new FileOutputStream(shared, true)) {
            new ApplicationMain(records, sharedRecords).run(properties);
        } catch (RuntimeException e) {
            log.error("The application failed", e);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private void run(String[] properties) throws IOException {
        App app = new App(0, Workload.VHOST)
                .properties(properties)
                .properties(Workload.DELAYS.stream()
                        .map(delay -> delay.toMillis() + "ms")
                        .collect(Collectors.joining(",", "secondwind.defaults.delays=", "")));
        if (production) {
            app.listener(Workload.SLOW_QUEUE, String.valueOf(Workload.SLOW_CONSUMERS), this::handle)
                    .beans(new MoreClientThreads());
        } else {
            app.properties("secondwind.consumers.work.topic=" + Workload.TOPIC);
        }
        boolean stock = Boolean.getBoolean("chaos.stock");
        if (!stock) {
            app.listener(Workload.QUEUE, this::handle)
                    .beans((DeadLetterHandler) letter -> write(Event.Type.ALERTED, Workload.number(letter.body())));
        }
        ConfigurableApplicationContext context = app.start();
        if (stock) {
            new App(0, Workload.VHOST)
                    .properties(properties)
                    .properties("secondwind.enabled=false")
                    .classes(StockSpring.class)
                    .listener(Workload.QUEUE, this::handle)
                    .start();
        }
        write(Event.Type.STARTED, 0);
        new Thread(() -> produce(context.getBean(MessageSender.class)), "producer").start();

        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = commands.readLine()) != null; ) {
            String[] words = line.split(" ", 2);
            String queue = words[1];
            switch (Command.valueOf(words[0])) {
                case REPLAY -> new Thread(() -> replay(operations, queue), "replay").start();
                case PAUSE -> answer(() -> operations.pause(queue, "chaos"));
                case RESUME -> answer(() -> operations.resume(queue, "chaos"));
                case SEARCH ->
                    answer(() -> {
                        operations.waiting(queue, Selection.ALL, 50, null);
                        operations.search(queue, Selection.containing("planned"), 50, null);
                    });
                case FINISH -> {
                    sending = false;
                    slow = false;
                }
                case SHUT_DOWN -> {
                    sending = false;
                    context.close();
                    return;
                }
                case MEASURE -> measure();
            }
        }
    }

    private void handle(Message message) {
        long now = System.currentTimeMillis();
        long number = Workload.number(message.getBody());
        int attempt =
                requireNonNullElse(message.getMessageProperties().<Integer>getHeader(SecondWindHeaders.ATTEMPT), 1);
        boolean fails = Workload.fails(seed, number, attempt, now - Workload.sentAt(message.getBody()));
        if (hasKey(number)) {
            write(new Event(Event.Type.CALLED, now, number, attempt));
            // Long enough for two calls of one key to overlap, if they can.
            Unchecked.run(() -> Thread.sleep(1));
        }
        if (slow && Workload.isSlow(number)) {
            Unchecked.run(() -> Thread.sleep(Workload.SLOW_CALL.toMillis()));
        }
        write(new Event(fails ? Event.Type.FAILED : Event.Type.SUCCEEDED, now, number, attempt));
        if (fails) {
            throw new IllegalStateException("as planned");
        }
    }

    /** Sends a tenth of a second's share at a time, and makes up for at most a second that was missed. */
    private void produce(MessageSender sender) {
        int share = Math.max(1, Integer.getInteger("chaos.rate") / 10);
        long number = Long.getLong("chaos.first");
        AtomicInteger unfinished = new AtomicInteger();
        // Each key sends about every 400 ms, so that a message often arrives while the one before waits for a retry.
        LongStream.range(number, number + 4L * share).forEach(nextOfKeys::add);
        int round = 0;
        for (long due = System.nanoTime();
                sending;
                due = Math.max(due + 100_000_000, System.nanoTime() - 1_000_000_000)) {
            LockSupport.parkNanos(due - System.nanoTime());
            for (int i = 0; i < share && sending; i++) {
                Long next = sharedRecords == null ? Long.valueOf(number++) : nextOfKeys.poll();
                if (next != null) {
                    send(sender, next, unfinished);
                }
            }
            // About as many as the slow listener gets done.
            if (production && sending && round++ % 3 == 0) {
                send(sender, -number++, unfinished);
            }
        }
        Waiting.await("the last confirms").until(() -> unfinished.get() == 0);
        write(Event.Type.SENT_ALL, 0);
    }

    private void send(MessageSender sender, long number, AtomicInteger unfinished) {
        unfinished.incrementAndGet();
        Message message = new Message(Workload.body(number, System.currentTimeMillis()));
        if (hasKey(number)) {
            message.getMessageProperties().setHeader(Workload.KEY_HEADER, Workload.key(number));
        }
        var unused = sender.sendAsync(Workload.TOPIC, Workload.routingKey(seed, number), message)
                .whenComplete((id, failure) -> {
                    if (failure == null) {
                        write(Event.Type.CONFIRMED, number);
                    }
                    // A key goes on only after a confirm, so a copy of each message is in the queue before the next.
                    if (hasKey(number)) {
                        nextOfKeys.add(failure == null ? number + Workload.KEY_STEP : number);
                    }
                    unfinished.decrementAndGet();
                });
    }

    private boolean hasKey(long number) {
        return sharedRecords != null && !Workload.isSlow(number);
    }

    private void replay(DeadLetterOperations operations, String queue) {
        if (succeeds(() -> operations.start(
                queue, DeadLetterJob.Request.of(DeadLetterJob.Action.REPLAY, Selection.ALL), "chaos"))) {
            write(Event.Type.REPLAY_STARTED, 0);
        }
    }

    private void answer(Runnable operation) {
        write(Event.Type.ANSWERED, succeeds(operation) ? 1 : 0);
    }

    /** The starter may refuse what is not safe under a policy, and a fault may get in the way. */
    private static boolean succeeds(Runnable operation) {
        try {
            operation.run();
            return true;
        } catch (RuntimeException e) {
            log.warn("An operation failed", e);
            return false;
        }
    }

    private void measure() {
        System.gc();
        write(
                Event.Type.HEAP,
                ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
        write(Event.Type.THREADS, ManagementFactory.getThreadMXBean().getThreadCount());
    }

    private void write(Event.Type type, long number) {
        write(new Event(type, System.currentTimeMillis(), number, 0));
    }

    private void write(Event event) {
        byte[] line = event.line().getBytes(UTF_8);
        Unchecked.run(() -> {
            if (sharedRecords != null) {
                sharedRecords.write(line);
            }
            records.write(line);
        });
    }
}
