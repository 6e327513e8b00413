package dev.secondwind.operations.snapshot;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.envelope.Fingerprint;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import dev.secondwind.topology.Arguments;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * The broker's record of snapshots, by which any instance can use one. It holds only refs: those of each snapshot, which
 * of them a search found, and those that jobs have removed since. The oldest records go first, so a snapshot never
 * outlasts the records that follow it.
 *
 * <p>Looking must work where this does not, so a record that cannot be stored is no error.
 */
final class SnapshotQueue {

    static final String NAME = "secondwind.snapshots";

    private static final Log log = LogFactory.getLog(SnapshotQueue.class);

    /** Its own dead-letter route leads nowhere, and keeps a policy's route free of old records. */
    private static final Map<String, Object> ARGUMENTS = Map.ofEntries(
            Map.entry(Arguments.TYPE, "classic"),
            Map.entry(Arguments.TTL, Snapshot.LIFETIME.toMillis()),
            Map.entry("x-expires", Snapshot.LIFETIME.toMillis()),
            Map.entry("x-max-length", 10_000),
            Map.entry("x-max-length-bytes", 64 << 20),
            Map.entry(Arguments.DLX, ""),
            Map.entry(Arguments.DLK, "secondwind.nowhere"));

    /** 256 KiB, as a managed broker may allow only 512. */
    private static final int REFS_IN_A_RECORD = 32 << 10;

    private static final Duration CONFIRM_WAIT = Duration.ofSeconds(5);
    private static final String MEMBERS = "members";
    private static final String FOUND = "found";
    private static final String REMOVED = "removed";

    private final boolean declare;

    /** Refs depend on what is masked, so they mean nothing to an instance that masks otherwise. */
    private final String masking;

    SnapshotQueue(boolean declare, List<String> secrets) {
        this.declare = declare;
        this.masking =
                MaskedMessage.hex(Fingerprint.of(secrets.stream().sorted().toList()));
    }

    /** Call it while no job can remove a message, so that the records are in the order of events. */
    void addSnapshot(MessageScope scope, Snapshot.Header header, long[] refs) {
        Map<String, Object> fields =
                new HashMap<>(Map.of("queue", scope.target().queue(), "masking", masking));
        fields.putAll(Map.of(
                "read-at", header.readAt().toString(),
                "messages", header.messages(),
                "others", header.others(),
                "depth", header.depth(),
                "digest", header.digest()));
        try (AdminChannels admin = scope.queues().connection().admin()) {
            if (exists(admin)) {
                store(scope, MEMBERS, header.id(), fields, refs);
            }
        } catch (AmqpException e) {
            log.debug("A snapshot stays on this instance", e);
        }
    }

    /** Lets another instance count how many of these have left, whose texts it can no longer read. Does not wait. */
    void addSearch(Snapshot snapshot, Selection selection, BitSet positions) {
        Map<String, Object> fields = Map.of("selection", key(selection));
        send(snapshot.scope, FOUND, snapshot.header.id(), fields, positions.toLongArray());
    }

    /** Call it before the job releases its lock for browsing. */
    void addRemoved(MessageScope scope, long[] refs) {
        try {
            store(scope, REMOVED, "", Map.of(), refs);
        } catch (AmqpException e) {
            log.debug("What a job removed is not on record", e);
        }
    }

    /** Null unless the broker has all of the snapshot. */
    @Nullable
    Loaded load(MessageScope scope, String id, Selection selection) {
        Loaded loaded = new Loaded(scope, id, key(selection));
        try {
            scope.queues()
                    .browsers()
                    .scan(new BrowsableQueue(NAME, true, BrowsableQueue.NEVER_COPIED, false), record -> {
                        try {
                            loaded.add(record.raw());
                        } catch (RuntimeException e) {
                            log.debug("Skipped a record that cannot be read", e);
                        }
                    });
        } catch (AmqpException e) {
            if (AdminChannels.refusal(e) != AMQP.ACCESS_REFUSED) {
                throw e;
            }
        }
        return loaded.header != null && loaded.members.count == loaded.header.messages() ? loaded : null;
    }

    private boolean exists(AdminChannels admin) {
        if (!declare) {
            return admin.find(NAME) != null;
        }
        try {
            // Each declare renews its expiry.
            admin.call(channel -> channel.queueDeclare(NAME, true, false, false, ARGUMENTS));
            return true;
        } catch (AmqpException e) {
            return AdminChannels.refusal(e) == AMQP.PRECONDITION_FAILED;
        }
    }

    /** Under a reject-publish policy a full queue is emptied, as its snapshots would miss what follows them. */
    private static void store(MessageScope scope, String type, String id, Map<String, Object> fields, long[] values) {
        for (int tries = 0; tries < 2; tries++) {
            ConfirmedPublishes publishes = send(scope, type, id, fields, values);
            publishes.awaitAnswers(() -> isBlocked(scope), CONFIRM_WAIT);
            Refusal refusal = publishes.refusal();
            if (refusal == null || refusal.kind() != Refusal.Kind.NACKED) {
                return;
            }
            try (AdminChannels admin = scope.queues().connection().admin()) {
                admin.call(channel -> channel.queuePurge(NAME));
            }
        }
    }

    private static ConfirmedPublishes send(
            MessageScope scope, String type, String id, Map<String, Object> fields, long[] values) {
        Broker broker = scope.target().broker();
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        for (int from = 0; (from == 0 || from < values.length) && !isBlocked(scope); from += REFS_IN_A_RECORD) {
            Map<String, Object> headers = new HashMap<>(fields);
            headers.putAll(Map.of("source", scope.source(), "offset", from, "of", values.length));
            ByteBuffer body = ByteBuffer.allocate(Long.BYTES * Math.min(REFS_IN_A_RECORD, values.length - from));
            body.asLongBuffer().put(values, from, body.capacity() / Long.BYTES);
            BasicProperties properties = new BasicProperties.Builder()
                    .type(type)
                    .correlationId(id)
                    .deliveryMode(2)
                    .headers(headers)
                    .build();
            publishes.add(new Destination("", NAME, NAME, false), new RawMessage(properties, body.array()));
        }
        return publishes;
    }

    /** As under an alarm, when further records would only pile up in memory. */
    private static boolean isBlocked(MessageScope scope) {
        return scope.target().broker().troubles().containsKey(NAME);
    }

    private static String key(Selection selection) {
        Object ids = selection.ids() == null
                ? null
                : selection.ids().stream().sorted().toList();
        return MaskedMessage.hex(Fingerprint.of(
                Arrays.asList(selection.text(), selection.group(), ids, selection.from(), selection.to())));
    }

    /** Numbers that come in several records. A part that does not follow the one before is left out. */
    private static final class Chunks {
        long[] values = {};
        int count;

        void add(RawMessage record) {
            if (number(record, "offset") == count) {
                long[] part = longs(record);
                values = count == 0 ? new long[(int) Math.min(number(record, "of"), 8 << 20)] : values;
                System.arraycopy(part, 0, values, count, part.length);
                count += part.length;
            }
        }
    }

    /** What the records say about one snapshot. */
    final class Loaded {
        private final MessageScope scope;
        private final String id;
        private final String selection;
        private final Chunks members = new Chunks();
        private final Chunks found = new Chunks();
        private final List<long[]> removed = new ArrayList<>();
        private Snapshot.@Nullable Header header;
        private boolean changed;

        private Loaded(MessageScope scope, String id, String selection) {
            this.scope = scope;
            this.id = id;
            this.selection = selection;
        }

        Snapshot.Header header() {
            return requireNonNull(header);
        }

        boolean changed() {
            return changed;
        }

        long[] members() {
            return members.values.clone();
        }

        /** The members that the selection means; null if no search has said. */
        long @Nullable [] found() {
            return found.count == 0 || found.count < found.values.length
                    ? null
                    : BitSet.valueOf(found.values).stream()
                            .mapToLong(position -> members.values[position])
                            .toArray();
        }

        List<long[]> removed() {
            return removed;
        }

        private void add(RawMessage record) {
            if (!text(record, "source").equals(scope.source())) {
                return;
            }
            String type = record.properties().getType();
            boolean own = id.equals(record.properties().getCorrelationId());
            boolean comparable = MEMBERS.equals(type)
                    && text(record, "queue").equals(scope.target().queue())
                    && text(record, "masking").equals(masking);
            if (comparable && own) {
                header = new Snapshot.Header(
                        id,
                        Instant.parse(text(record, "read-at")),
                        (int) number(record, "messages"),
                        number(record, "others"),
                        number(record, "depth"),
                        number(record, "digest"));
                members.add(record);
            } else if (comparable && header != null) {
                changed |= number(record, "digest") != header.digest();
            } else if (FOUND.equals(type) && own && text(record, "selection").equals(selection)) {
                found.add(record);
            } else if (REMOVED.equals(type) && header != null) {
                changed = true;
                removed.add(longs(record));
            }
        }
    }

    private static String text(RawMessage record, String header) {
        return String.valueOf(record.headers().get(header));
    }

    private static long number(RawMessage record, String header) {
        return Long.parseLong(text(record, header));
    }

    private static long[] longs(RawMessage record) {
        long[] values = new long[record.body().length / Long.BYTES];
        ByteBuffer.wrap(record.body()).asLongBuffer().get(values);
        return values;
    }
}
