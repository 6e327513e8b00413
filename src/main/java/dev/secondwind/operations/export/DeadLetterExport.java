package dev.secondwind.operations.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.audit.JobAuditLog;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.snapshot.SelectedMessages;
import dev.secondwind.operations.snapshot.Snapshots;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.util.function.ThrowingConsumer;

/** Writes the dead letters that an action with the same selection would take. So it reads the queue, even with a snapshot. */
public final class DeadLetterExport {

    private final Snapshots snapshots;
    private final MessageScope scope;
    private final SelectedMessages selected;

    public DeadLetterExport(Snapshots snapshots, MessageScope scope, Selection selection) {
        this.snapshots = snapshots;
        this.scope = scope;
        this.selected = snapshots.select(scope, selection);
    }

    public DeadLetterJob writeJsonLines(JobAuditLog auditLog, ActiveJob job, OutputStream out) {
        return auditLog.runNow(job, () -> {
            write(letter -> {
                job.stopIfCancelled();
                JsonLines.write(letter, out);
                List.of(job.total, job.examined, job.matched, job.done).forEach(AtomicLong::incrementAndGet);
            });
            job.gone.set(selected.gone());
            return selected.remark();
        });
    }

    public void writeCsv(OutputStream out) {
        try {
            out.write(CsvRows.HEADING.getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        write(letter ->
                out.write(CsvRows.line(snapshots.masker().masked(letter, false).row(1, List.of()))
                        .getBytes(UTF_8)));
    }

    private void write(ThrowingConsumer<StoredMessage> writer) {
        snapshots.scan(scope, letter -> {
            if (selected.pick(letter)) {
                writer.accept(letter);
            }
        });
    }
}
