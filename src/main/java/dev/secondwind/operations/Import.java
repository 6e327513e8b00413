package dev.secondwind.operations;

import dev.secondwind.control.Shipment;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import dev.secondwind.envelope.Text;
import dev.secondwind.publish.Destination;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;

/** Adds exported messages to a dead-letter queue, after all of them have been checked. */
final class Import {

    private static final int MOST_IN_FLIGHT = 1_000;
    private static final int MOST_BYTES_IN_FLIGHT = 16 << 20;

    private final Run run;
    private final Target target;
    private final List<Raw> pending = new ArrayList<>();
    private long pendingBytes;

    Import(Run run, Target target) {
        this.run = run;
        this.target = target;
    }

    void check(Path file) throws IOException {
        read(file, letter -> {
            Assert.isTrue(
                    target.shows(letter),
                    () -> "it belongs to '%s'. Import it there".formatted(Text.line(letter.owner(), 255)));
            target.reissuer().whole(letter);
            run.total.incrementAndGet();
        });
        Assert.isTrue(run.total.get() > 0, "There is nothing to import. Send the lines of an export as the body");
        run.examined.set(run.total.get());
        run.matched.set(run.total.get());
    }

    void store(Path file) throws IOException {
        read(file, letter -> {
            pending.add(target.reissuer().whole(letter));
            pendingBytes += letter.bytes();
            if (pending.size() == MOST_IN_FLIGHT || pendingBytes > MOST_BYTES_IN_FLIGHT) {
                flush();
            }
        });
        flush();
    }

    private void flush() {
        run.stopIfCancelled();
        Shipment shipment = new Shipment(target.broker());
        List<BooleanSupplier> stored = pending.stream()
                .map(letter -> shipment.add(Destination.queue(target.deadLetterQueue()), letter))
                .toList();
        String trouble = shipment.await();
        run.done.addAndGet(stored.stream().filter(BooleanSupplier::getAsBoolean).count());
        if (trouble != null) {
            throw new AmqpException(trouble);
        }
        pending.clear();
        pendingBytes = 0;
    }

    private static void read(Path file, Consumer<Stored> visitor) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            JsonLines.read(in, message -> visitor.accept(new Stored(message)));
        }
    }
}
