package dev.secondwind.operations.export;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.browse.QueueBrowsers;
import dev.secondwind.operations.browse.QueueLock;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.operations.queues.TargetQueue;
import dev.secondwind.publish.Destination;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;
import org.springframework.util.StreamUtils;

/** Adds exported messages to a dead-letter queue, after all of them have been checked. It skips those that are there. */
public final class DeadLetterImport {

    private static final long MAX_FILE_BYTES = 4L << 30;
    private static final int MAX_IN_FLIGHT = 1_000;
    private static final int MAX_BYTES_IN_FLIGHT = 16 << 20;

    private final ActiveJob job;
    private final TargetQueue target;
    private final @Nullable OperatorEvents journal;
    private final List<StoredMessage> pending = new ArrayList<>();
    private long pendingBytes;

    public DeadLetterImport(ActiveJob job, TargetQueue target, @Nullable OperatorEvents journal) {
        this.journal = journal;
        this.job = job;
        this.target = target;
    }

    public DeadLetterJob run(InputStream in, BrokerQueues queues, JobAuditLog auditLog) {
        try (TemporaryFile upload = TemporaryFile.of(out -> StreamUtils.copyRange(in, out, 0, MAX_FILE_BYTES))) {
            Assert.isTrue(
                    Files.size(upload.file()) <= MAX_FILE_BYTES,
                    "An import can have at most 4 GiB. Split the file between lines");
            check(upload.file());
            return auditLog.runNow(job, () -> store(upload.file(), queues));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void check(Path file) throws IOException {
        read(file, (letter, index) -> {
            Assert.isTrue(
                    target.shows(letter),
                    () -> "it belongs to '%s'. Import it there".formatted(SafeText.line(letter.owner(), 255)));
            target.copier().whole(letter);
            job.total.incrementAndGet();
        });
        Assert.isTrue(job.total.get() > 0, "There is nothing to import. Send the lines of an export as the body");
        job.examined.set(job.total.get());
    }

    /** Returns what the job's record should say. */
    private String store(Path file, BrokerQueues queues) throws IOException {
        String queue = target.deadLetterQueue();
        // Two imports of one file would each find its messages missing.
        try (QueueLock lock = queues.browsers().lockForJob("import:" + queue, QueueBrowsers.failAfterTimeout(queue))) {
            AdminChannels admin = lock.admin();
            BitSet skipped = queues.deadLetters(admin, target) == 0 ? new BitSet() : alreadyThere(file, queues);
            job.skipped.set(skipped.cardinality());
            long adding = job.total.get() - job.skipped.get();
            job.matched.set(adding);
            long before = queues.deadLetters(admin, target);
            if (adding > 0 && queues.deadLetterArguments(admin, target).get("x-max-length") instanceof Number limit) {
                Assert.state(
                        before + adding <= limit.longValue(),
                        () -> "'%s' has %d dead letters and x-max-length %s, so %d more do not fit. Nothing was added"
                                .formatted(queue, before, limit, adding));
            }
            store(file, skipped);
            String outcome = "Added %d.".formatted(job.done.get())
                    + (skipped.isEmpty() ? "" : " Skipped %d already there.".formatted(job.skipped.get()));
            LongSupplier lacking = () -> before + job.done.get() - queues.deadLetters(admin, target);
            return adding == 0 || BackOff.POLLING.pollWhile(() -> lacking.getAsLong() > 0, Duration.ofSeconds(1))
                    ? outcome
                    : "%s %d dead letters left '%s' meanwhile. Unless a job took them, a policy gives it a length limit or a TTL"
                            .formatted(outcome, lacking.getAsLong(), queue);
        }
    }

    /** By their place in the file. */
    private BitSet alreadyThere(Path file, BrokerQueues queues) throws IOException {
        ExistingDeadLetters present = new ExistingDeadLetters(queues, target);
        BitSet there = new BitSet();
        read(file, (letter, index) -> {
            job.stopIfCancelled();
            there.set(index, present.claim(letter));
        });
        return there;
    }

    private void store(Path file, BitSet skipped) throws IOException {
        read(file, (letter, index) -> {
            if (!skipped.get(index)) {
                pending.add(letter);
                pendingBytes += letter.bytes();
            }
            if (pending.size() == MAX_IN_FLIGHT || pendingBytes > MAX_BYTES_IN_FLIGHT) {
                flush();
            }
        });
        flush();
    }

    private void flush() {
        job.stopIfCancelled();
        long startedAt = System.currentTimeMillis();
        OperatorCopier copier = target.copier();
        ConfirmedPublishes publishes = new ConfirmedPublishes(target.broker());
        List<BooleanSupplier> stored = pending.stream()
                .map(letter -> publishes.add(Destination.queue(target.deadLetterQueue()), copier.whole(letter)))
                .toList();
        String trouble = publishes.await();
        for (int i = 0; i < pending.size(); i++) {
            if (stored.get(i).getAsBoolean()) {
                job.done.incrementAndGet();
                record(pending.get(i), startedAt);
            }
        }
        if (trouble != null) {
            throw new AmqpException(trouble);
        }
        pending.clear();
        pendingBytes = 0;
    }

    private void record(StoredMessage letter, long startedAt) {
        String id = letter.id();
        if (journal != null && id != null && target.owner(letter) != null) {
            journal.imported(target.queue(), id, startedAt, job.by());
        }
    }

    private static void read(Path file, ObjIntConsumer<StoredMessage> visitor) throws IOException {
        AtomicInteger index = new AtomicInteger();
        try (InputStream in = Files.newInputStream(file)) {
            JsonLines.read(in, message -> visitor.accept(new StoredMessage(message), index.getAndIncrement()));
        }
    }
}
