package dev.secondwind.operations;

import dev.secondwind.broker.Broker;
import dev.secondwind.control.Bus;
import dev.secondwind.control.Note;
import dev.secondwind.control.Shipment;
import dev.secondwind.envelope.Stored;
import dev.secondwind.publish.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Who reads which queue of one broker. A reader holds the messages, so that a second one would find the queue empty.
 * Readers therefore take turns, and tell all instances what they hold.
 */
final class Readers {

    private static final String TOPIC = "readers";
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final long FRESH_NANOS = Duration.ofSeconds(3).toNanos();

    /** @param left what the queue holds, counting what the reader has out */
    record Progress(long read, long left) {}

    private record Heard(Progress progress, long at) {}

    private final Broker broker;
    private final Bus bus;
    private final Map<String, Semaphore> locals = new ConcurrentHashMap<>();
    private final Map<String, Reading> here = new ConcurrentHashMap<>();
    private final Map<String, Heard> elsewhere = new ConcurrentHashMap<>();
    private final Map<String, Long> mostLooks = new ConcurrentHashMap<>();
    private final Set<String> wanted = ConcurrentHashMap.newKeySet();

    Readers(Broker broker, Bus bus) {
        this.broker = broker;
        this.bus = bus;
        bus.listen(TOPIC, this::hear);
    }

    /** Jobs take this turn for their whole length, and the turn to read only while they hold messages. */
    Turn jobsTurn(String queue, Runnable whileWaiting) {
        return turn("job:" + queue, whileWaiting);
    }

    /** Shows each message to the visitor and leaves all in place. */
    void scan(String queue, boolean expiring, Consumer<Stored> visitor) {
        long start = System.nanoTime();
        Runnable whileWaiting = () -> Assert.state(
                System.nanoTime() - start < PATIENCE.toNanos(),
                () ->
                        "'%s' is busy with a job or another search. Its messages are still there; try again when that is over"
                                .formatted(queue));
        read(queue, expiring, 10_000, whileWaiting, reading -> {
            for (Reading.Batch batch; (batch = reading.next()) != null; ) {
                batch.messages().forEach(held -> visitor.accept(held.message()));
            }
            return true;
        });
    }

    /** @param expiring whether messages leave the queue by themselves, so that waiting for a missing one is futile */
    <T> T read(String queue, boolean expiring, int mostInBatch, Runnable whileWaiting, Function<Reading, T> work) {
        try (Turn turn = turn("read:" + queue, () -> {
            whileWaiting.run();
            bus.send(TOPIC, new Note("wanted", Map.of("queue", queue)));
        })) {
            // The broker frees a dead reader's lock a moment before its messages.
            Threads.waitWhile(() -> turn.wire().hasConsumers(queue), Duration.ofSeconds(2));
            wanted.remove(queue);
            try (Reading reading =
                    new Reading(turn.wire(), queue, mostInBatch, Duration.ofMillis(expiring ? 200 : 3_000))) {
                here.put(queue, reading);
                // Under an alarm no confirm comes, and looking must still work.
                Shipment announced = announce(queue, reading);
                Threads.waitWhile(announced::isOpen, Duration.ofMillis(250));
                T result = work.apply(reading);
                mostLooks.put(queue, reading.mostLooks());
                return result;
            } finally {
                here.remove(queue);
                bus.send(TOPIC, new Note("released", Map.of("queue", queue)));
            }
        }
    }

    /** The highest delivery count that this instance met when it last read the queue. */
    long mostLooks(String queue) {
        return mostLooks.getOrDefault(queue, 0L);
    }

    /** Whether someone waits for the queue's present reader. */
    boolean isWanted(String queue) {
        return wanted.contains(queue);
    }

    @Nullable
    Progress progress(String queue) {
        Reading reading = here.get(queue);
        if (reading != null) {
            return new Progress(reading.read(), reading.left());
        }
        Heard heard = elsewhere.get(queue);
        return heard == null || System.nanoTime() - heard.at() > FRESH_NANOS ? null : heard.progress();
    }

    void announce() {
        here.forEach(this::announce);
    }

    private Shipment announce(String queue, Reading reading) {
        return bus.send(
                TOPIC,
                new Note("reading", Map.of("queue", queue, "read", "" + reading.read(), "left", "" + reading.left())));
    }

    private void hear(Note note) {
        String queue = note.get("queue");
        switch (note.type()) {
            case "reading" ->
                elsewhere.put(
                        queue, new Heard(new Progress(note.number("read"), note.number("left")), System.nanoTime()));
            case "released" -> elsewhere.remove(queue);
            default -> {
                if (here.containsKey(queue)) {
                    wanted.add(queue);
                }
            }
        }
    }

    private Turn turn(String name, Runnable whileWaiting) {
        return Turn.take(broker, locals.computeIfAbsent(name, key -> new Semaphore(1)), name, whileWaiting);
    }
}
