package dev.secondwind.journal.format;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.journal.format.DeclaredQueue.ConsumerMode;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.EventBatch;
import dev.secondwind.journal.format.JournalRecord.OffsetMarker;
import dev.secondwind.journal.format.JournalRecord.QueueList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The stored format, as docs/journal-format.md describes it. Version 1 can only be added to, and has to open for ever. */
public final class JournalFormat {

    private static final int MAGIC = 0x7753;
    private static final int VERSION = 1;

    private static final int BATCH = 1;
    private static final int OFFSET_MARKER = 2;
    private static final int CHECKPOINT = 3;
    private static final int QUEUE_LIST = 4;

    /** By stored code, which must not follow the order of a public enum. */
    private static final List<EventType> TYPES = List.of(
            EventType.SENT,
            EventType.SEND_FAILED,
            EventType.CONSUMED,
            EventType.FAILED,
            EventType.RETRY_SCHEDULED,
            EventType.DEAD_LETTERED,
            EventType.REPLAYED,
            EventType.DISCARDED,
            EventType.RUN_NOW,
            EventType.BLOCKED);

    private JournalFormat() {}

    public static byte[] write(JournalRecord stored) {
        RecordEncoder out = new RecordEncoder().number(MAGIC).number(VERSION);
        if (stored instanceof EventBatch batch) {
            head(out, BATCH, batch).list(batch.events(), event -> write(out, event));
        } else if (stored instanceof OffsetMarker marker) {
            head(out, OFFSET_MARKER, marker).number(marker.number());
        } else if (stored instanceof QueueList declaredQueues) {
            head(out, QUEUE_LIST, declaredQueues).list(declaredQueues.queues(), queue -> write(out, queue));
        } else if (stored instanceof Checkpoint point) {
            head(out, CHECKPOINT, point)
                    .number(point.at())
                    .number(point.until())
                    .flag(point.stopping());
            out.number(point.from())
                    .number(point.to() + 1)
                    .number(point.earliest())
                    .number(point.latest());
            out.number(point.dropped()).ints(point.terms());
        }
        return out.bytes();
    }

    /** Null for garbage, and for a version or a kind that came after this release. */
    public static @Nullable JournalRecord read(byte[] bytes) {
        RecordDecoder in = new RecordDecoder(bytes);
        try {
            if (in.number() != MAGIC || in.number() != VERSION) {
                return null;
            }
            int kind = in.upTo(Integer.MAX_VALUE);
            WriterIdentity source = new WriterIdentity(in.name(), in.name(), in.name());
            return switch (kind) {
                case BATCH -> new EventBatch(source, in.list(() -> event(in)));
                case OFFSET_MARKER -> new OffsetMarker(source, in.number());
                case QUEUE_LIST -> new QueueList(source, in.list(() -> declared(in)));
                case CHECKPOINT ->
                    new Checkpoint(
                            source,
                            in.number(),
                            in.number(),
                            in.flag(),
                            in.number(),
                            in.number() - 1,
                            in.number(),
                            in.number(),
                            in.number(),
                            in.ints());
                default -> null;
            };
        } catch (IllegalArgumentException e) {
            return null;
        }
    }

    private static RecordEncoder head(RecordEncoder out, int kind, JournalRecord stored) {
        WriterIdentity source = stored.source();
        return out.number(kind)
                .name(source.instance())
                .name(source.application())
                .name(source.host());
    }

    private static void write(RecordEncoder out, JournalEvent event) {
        out.number(TYPES.indexOf(event.type())).text(event.id()).number(event.at());
        out.name(event.queue())
                .number(event.attempt())
                .number(event.micros() + 1)
                .number(event.due());
        Origin origin = event.origin();
        out.name(event.detail()).flag(origin != null);
        if (origin != null) {
            out.number(origin.at())
                    .name(origin.topic())
                    .name(origin.routingKey())
                    .name(origin.businessKey());
            out.name(origin.application()).name(origin.host()).flag(origin.idGiven());
        }
    }

    private static @Nullable JournalEvent event(RecordDecoder in) {
        int type = in.upTo(Integer.MAX_VALUE);
        String id = in.text();
        long at = in.number();
        String queue = in.optionalName();
        int attempt = in.upTo(Integer.MAX_VALUE - 1);
        long micros = in.number() - 1;
        long due = in.number();
        String detail = in.optionalName();
        Origin origin = in.flag()
                ? new Origin(
                        in.number(),
                        in.name(),
                        in.name(),
                        in.optionalName(),
                        in.optionalName(),
                        in.optionalName(),
                        in.flag())
                : null;
        return type < TYPES.size()
                ? new JournalEvent(TYPES.get(type), id, at, origin, queue, attempt, micros, due, detail)
                : null;
    }

    private static void write(RecordEncoder out, DeclaredQueue queue) {
        out.name(queue.queue()).name(queue.group()).name(queue.topic()).number(queue.partition() + 1L);
        out.list(
                queue.bindings(),
                bound -> out.name(bound.exchange()).name(bound.type()).name(bound.key()));
        out.number(queue.mode().code).name(queue.policy()).name(queue.deadLetterQueue());
        out.list(queue.delayQueues(), out::name);
    }

    private static DeclaredQueue declared(RecordDecoder in) {
        return new DeclaredQueue(
                in.name(),
                in.name(),
                in.name(),
                in.upTo(Integer.MAX_VALUE) - 1,
                in.list(() -> new DeclaredBinding(in.name(), in.name(), in.name())),
                ConsumerMode.of(in.number()),
                in.name(),
                in.name(),
                in.list(in::name));
    }
}
