package dev.secondwind.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.MessageSender;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.policy.Schedule;
import dev.secondwind.publish.Threads;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.rig.Waiting;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.retry.MessageRecoverer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** One application process: a producer and a consumer. It takes commands on standard input, and ends with it. */
public final class Subject {

    enum Command {
        REPLAY,
        STOP_SENDING,
        MEASURE
    }

    /** Stock Spring's way, as its manual sets it up. */
    static class Stock {
        @Bean
        MessageRecoverer recoverer(RabbitTemplate template) {
            template.setUsePublisherConnection(true);
            return new RepublishMessageRecoverer(template, "", Workload.DLQ);
        }
    }

    private final long seed = Long.getLong("chaos.seed");

    /** Unbuffered, so that a line is with the kernel before the ack that follows it, and survives kill -9. */
    private final FileOutputStream records;

    private volatile boolean sending = true;

    private Subject(FileOutputStream records) {
        this.records = records;
    }

    public static void main(String[] properties) throws IOException {
        try (FileOutputStream records = new FileOutputStream(System.getProperty("chaos.records"), true)) {
            new Subject(records).run(properties);
        } catch (RuntimeException e) {
            LogFactory.getLog(Subject.class).error("The application failed", e);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private void run(String[] properties) throws IOException {
        App app = new App(0, Workload.VHOST)
                .properties(properties)
                .properties(
                        "secondwind.consumers.work.topic=" + Workload.TOPIC,
                        "secondwind.defaults.delays=" + new Schedule(Workload.DELAYS));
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
                    .classes(Stock.class)
                    .listener(Workload.QUEUE, this::handle)
                    .start();
        }
        write(Event.Type.STARTED, 0);
        new Thread(() -> produce(context.getBean(MessageSender.class)), "producer").start();

        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = commands.readLine()) != null; ) {
            switch (Command.valueOf(line)) {
                case REPLAY -> Threads.detached("replay", () -> replay(context.getBean(DeadLetterOperations.class)));
                case STOP_SENDING -> sending = false;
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
        for (long due = System.nanoTime();
                sending;
                due = Math.max(due + 100_000_000, System.nanoTime() - 1_000_000_000)) {
            LockSupport.parkNanos(due - System.nanoTime());
            for (int i = 0; i < share && sending; i++) {
                long sent = number++;
                unfinished.incrementAndGet();
                Message message = new Message(Workload.body(sent, System.currentTimeMillis()));
                var unused = sender.sendAsync(Workload.TOPIC, Workload.routingKey(seed, sent), message)
                        .whenComplete((id, failure) -> {
                            if (failure == null) {
                                write(Event.Type.CONFIRMED, sent);
                            }
                            unfinished.decrementAndGet();
                        });
            }
        }
        Waiting.await("the last confirms").until(() -> unfinished.get() == 0);
        write(Event.Type.SENT_ALL, 0);
    }

    private void replay(DeadLetterOperations operations) {
        operations.start(
                Workload.QUEUE,
                DeadLetterJob.Request.of(DeadLetterJob.Action.REPLAY, DeadLetterOperations.Selection.ALL),
                "chaos");
        write(Event.Type.REPLAY_STARTED, 0);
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
        Unchecked.run(() -> records.write(event.line().getBytes(UTF_8)));
    }
}
