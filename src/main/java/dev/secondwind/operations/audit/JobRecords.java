package dev.secondwind.operations.audit;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.control.ControlMessage;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** A job as it is kept in the audit queue and sent to other instances. */
final class JobRecords {

    static final String TYPE = "job";

    private JobRecords() {}

    static ControlMessage of(DeadLetterJob job) {
        Map<String, String> fields = new HashMap<>();
        fields.put("id", job.id());
        fields.put("queue", job.queue());
        fields.put("action", job.action().name());
        fields.put("what", job.what());
        fields.put("dryRun", String.valueOf(job.dryRun()));
        fields.put("by", job.by());
        fields.put("host", job.host());
        fields.put("process", String.valueOf(job.process()));
        fields.put("state", job.state().name());
        fields.put("total", String.valueOf(job.total()));
        fields.put("examined", String.valueOf(job.examined()));
        fields.put("matched", String.valueOf(job.matched()));
        fields.put("done", String.valueOf(job.done()));
        fields.put("gone", String.valueOf(job.gone()));
        fields.put("skipped", String.valueOf(job.skipped()));
        fields.put("message", job.message());
        fields.put("created", job.created().toString());
        fields.put("updated", job.updated().toString());
        return new ControlMessage(TYPE, fields);
    }

    static DeadLetterJob read(ControlMessage message) {
        return new DeadLetterJob(
                message.get("id"),
                message.get("queue"),
                Action.valueOf(message.get("action")),
                message.get("what"),
                Boolean.parseBoolean(message.get("dryRun")),
                message.get("by"),
                message.get("host"),
                optionalNumber(message, "process"),
                State.valueOf(message.get("state")),
                message.number("total"),
                message.number("examined"),
                message.number("matched"),
                message.number("done"),
                optionalNumber(message, "gone"),
                optionalNumber(message, "skipped"),
                message.get("message"),
                Instant.parse(message.get("created")),
                Instant.parse(message.get("updated")));
    }

    static DeadLetterJob with(DeadLetterJob job, State state, String message) {
        Map<String, String> fields = new HashMap<>(of(job).fields());
        fields.put("state", state.name());
        fields.put("message", message);
        return read(new ControlMessage(TYPE, fields));
    }

    /** Records of format 1 lack these. */
    private static long optionalNumber(ControlMessage message, String field) {
        return message.get(field).isEmpty() ? 0 : message.number(field);
    }
}
