package dev.secondwind.journal;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.journal.Declared.Bound;
import dev.secondwind.journal.Declared.Reading;
import dev.secondwind.journal.Event.Origin;
import dev.secondwind.journal.Stored.Batch;
import dev.secondwind.journal.Stored.Checkpoint;
import dev.secondwind.journal.Stored.Mark;
import dev.secondwind.journal.Stored.Roster;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The stored format, as docs/journal-format.md describes it. Version 1 can only be added to, and has to open for ever. */
final class Format {

    private static final int MAGIC = 0x7753;
    private static final int VERSION = 1;

    private static final int BATCH = 1;
    private static final int MARK = 2;
    private static final int CHECKPOINT = 3;
    private static final int ROSTER = 4;

    /** By stored code, which must not follow the order of a public enum. */
    private static final List<EventType> TYPES = List.of(
            EventType.SENT,
            EventType.SEND_FAILED,
            EventType.CONSUMED,
            EventType.FAILED,
            EventType.RETRY_SCHEDULED,
            EventType.DEAD_LETTERED,
            EventType.REPLAYED,
            EventType.DISCARDED);

    private Format() {}

    static byte[] write(Stored stored) {
        Encoder out = new Encoder().number(MAGIC).number(VERSION);
        if (stored instanceof Batch batch) {
            head(out, BATCH, batch).list(batch.events(), event -> write(out, event));
        } else if (stored instanceof Mark mark) {
            head(out, MARK, mark).number(mark.number());
        } else if (stored instanceof Roster roster) {
            head(out, ROSTER, roster).list(roster.queues(), queue -> write(out, queue));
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
    static @Nullable Stored read(byte[] bytes) {
        Decoder in = new Decoder(bytes);
        try {
            if (in.number() != MAGIC || in.number() != VERSION) {
                return null;
            }
            int kind = in.upTo(Integer.MAX_VALUE);
            Source source = new Source(in.name(), in.name(), in.name());
            return switch (kind) {
                case BATCH -> new Batch(source, in.list(() -> event(in)));
                case MARK -> new Mark(source, in.number());
                case ROSTER -> new Roster(source, in.list(() -> declared(in)));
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

    private static Encoder head(Encoder out, int kind, Stored stored) {
        Source source = stored.source();
        return out.number(kind)
                .name(source.instance())
                .name(source.application())
                .name(source.host());
    }

    private static void write(Encoder out, Event event) {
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

    private static @Nullable Event event(Decoder in) {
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
                ? new Event(TYPES.get(type), id, at, origin, queue, attempt, micros, due, detail)
                : null;
    }

    private static void write(Encoder out, Declared queue) {
        out.name(queue.queue()).name(queue.group()).name(queue.topic()).number(queue.partition() + 1L);
        out.list(
                queue.bindings(),
                bound -> out.name(bound.exchange()).name(bound.type()).name(bound.key()));
        out.number(queue.reading().code).name(queue.policy()).name(queue.deadLetterQueue());
        out.list(queue.delayQueues(), out::name);
    }

    private static Declared declared(Decoder in) {
        return new Declared(
                in.name(),
                in.name(),
                in.name(),
                in.upTo(Integer.MAX_VALUE) - 1,
                in.list(() -> new Bound(in.name(), in.name(), in.name())),
                Reading.of(in.number()),
                in.name(),
                in.name(),
                in.list(in::name));
    }
}
