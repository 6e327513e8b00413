package dev.secondwind.operations.job;

import com.rabbitmq.client.AMQP;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.concurrent.BackOff;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.audit.ActiveJob;
import dev.secondwind.operations.browse.HeldMessage;
import dev.secondwind.operations.queues.BrokerQueues;
import dev.secondwind.topology.Arguments;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Slows one job by the backlog of the queue that it sends to, since a confirm does not say that a TTL or a length limit
 * will spare the message. A queue with consumers gets only what they are about to take.
 *
 * <p>A queue that has had no consumer since the job began is filled for as long as its count shows that it keeps all.
 * If it does not, the job waits for a consumer.
 *
 * <p>That a consumer is there does not show that it takes anything: it may be stuck, or only renew the queue's lease.
 * The sign of consumption is a count that falls. A full queue that drops its oldest messages keeps the same count.
 */
final class BacklogThrottle {

    /** What earlier jobs found out about a queue while it had no consumer. */
    static final class DropHistory {
        private volatile boolean drops;
        private volatile long trustedUntil = System.nanoTime();
    }

    /** How long the first message must survive in a queue with no consumer. */
    private static final Duration WATCH = Duration.ofSeconds(5);

    private static final Duration TRUSTED_FOR = Duration.ofMinutes(1);

    /** A count can be late, and is 0 when the queue's leader is slow. */
    private static final Duration COUNT_LAG = Duration.ofSeconds(2);

    /** Renewing a queue's lease shows as a consumer for a moment. */
    private static final Duration REAL_CONSUMER = Duration.ofMillis(500);

    private static final int MAX_BYTES = 4 << 20;

    private final AdminChannels admin;
    private final String queue;
    private final ActiveJob job;
    private final Map<String, Object> arguments;
    private final DropHistory history;
    private final SendWindow window = new SendWindow();

    /** The first that went to the queue while it had no consumer. A length limit would drop these. */
    private final List<StoredMessage> oldest = new ArrayList<>();

    private long oldestBytes;
    private int largest = 1;
    private long ready;
    private int consumers;
    private long consumerSeenSince;
    private boolean hadConsumer;
    private boolean wasIdle;
    private boolean filling;
    private boolean watched;

    /** What the queue held before the first of {@link #oldest}, or -1. */
    private long ahead = -1;

    private long othersDropped;

    private BacklogThrottle(
            AdminChannels admin, String queue, ActiveJob job, Map<String, Object> arguments, DropHistory history) {
        this.admin = admin;
        this.queue = queue;
        this.job = job;
        this.arguments = arguments;
        this.history = history;
        this.watched = System.nanoTime() - history.trustedUntil < 0;
    }

    /** Null where the queue needs no throttle. */
    static @Nullable BacklogThrottle of(
            BrokerQueues queues, AdminChannels admin, String queue, ActiveJob job, Map<String, DropHistory> histories) {
        if (admin.find(queue) == null) {
            throw missing(queue);
        }
        if (queues.isUnlimited(queue)) {
            return null;
        }
        Map<String, Object> arguments = queues.arguments(admin, queue);
        // A stream's count never falls.
        return "stream".equals(arguments.get(Arguments.TYPE))
                ? null
                : new BacklogThrottle(
                        admin, queue, job, arguments, histories.computeIfAbsent(queue, key -> new DropHistory()));
    }

    /** How many of the coming messages may be sent now; 0 if it gave up waiting. */
    int awaitRoom(List<HeldMessage> coming, BooleanSupplier giveUp) {
        for (HeldMessage held : coming) {
            largest = Math.max(largest, held.message().raw().body().length);
        }
        int[] room = {room()};
        if (room[0] == 0) {
            String before = job.view().message();
            BackOff.POLLING.pollWhile(
                    () -> {
                        job.report(State.RUNNING, reasonToWait());
                        room[0] = room();
                        return room[0] == 0 && !giveUp.getAsBoolean();
                    },
                    Duration.ofDays(36_500));
            if (room[0] > 0) {
                job.report(State.RUNNING, before.startsWith("Waiting") ? "" : before);
            }
        }
        return room[0];
    }

    /**
     * Told of confirmed messages before their originals go. Returns those, of these or earlier ones, that were dropped
     * or are likely to be.
     */
    List<StoredMessage> sent(List<StoredMessage> messages) {
        window.sent(messages.size());
        if (hadConsumer || messages.isEmpty()) {
            return List.of();
        }
        long before = ready;
        long expected = before + messages.size();
        filling = filling || consumerLeavesWithoutTaking(expected);
        if (!filling) {
            return List.of();
        }
        if (needsConsumer()) {
            return messages;
        }
        ahead = ahead < 0 ? before : ahead;
        for (StoredMessage message : messages) {
            if (oldest.size() < SendWindow.MAX && oldestBytes < 2L * MAX_BYTES) {
                oldest.add(message);
                oldestBytes += message.raw().body().length;
            }
        }
        boolean first = !watched;
        if (first) {
            watch(expected);
        }
        long dropped = countDropped(before, expected);
        if (dropped == 0) {
            return List.of();
        }
        history.drops = true;
        history.trustedUntil = System.nanoTime();
        int own = (int) Math.min(oldest.size(), Math.max(0, dropped - ahead));
        othersDropped += dropped - own;
        // Where older ones have expired, the watched one will too.
        return first ? messages : List.copyOf(oldest.subList(0, own));
    }

    /** What the job's record should say about the queue. */
    String remarks() {
        return (filling ? "'%s' has no consumer, so they wait there. ".formatted(queue) : "")
                + (othersDropped == 0
                        ? ""
                        : "%d earlier messages left '%s' while it had no consumer: it has a TTL or a length limit. "
                                .formatted(othersDropped, queue));
    }

    /** The consumer that the first message was sent for may only have been renewing the queue's lease. */
    private boolean consumerLeavesWithoutTaking(long expected) {
        BackOff.POLLING.pollWhile(() -> refreshCounts() >= expected && consumers > 0 && !job.isCancelled(), WATCH);
        return ready >= expected && consumers == 0;
    }

    private void watch(long expected) {
        job.report(State.RUNNING, "'%s' has no consumer. Checking that it keeps the first message".formatted(queue));
        watched = true;
        if (!BackOff.POLLING.pollWhile(() -> refreshCounts() >= expected && !job.isCancelled(), WATCH)) {
            history.trustedUntil = System.nanoTime() + TRUSTED_FOR.toNanos();
        }
        job.report(State.RUNNING, "");
    }

    /** What the count lacks, unless a consumer shows that it took them. In doubt they are sent twice. */
    private long countDropped(long before, long expected) {
        long[] highest = {refreshCounts()};
        if (ready >= expected) {
            return 0;
        }
        // A consumer that comes later did not take what was missing already. No length limit leaves a queue empty.
        boolean mayBeTaken = consumers > 0 || ready == 0;
        boolean accountedFor = BackOff.POLLING.pollWhile(
                () -> {
                    highest[0] = Math.max(highest[0], refreshCounts());
                    boolean falling = consumers > 0 && ready < highest[0];
                    boolean fell = hasLastingConsumer() && ready < Math.max(1, before);
                    hadConsumer = mayBeTaken && (falling || fell);
                    return ready < expected && !hadConsumer;
                },
                COUNT_LAG);
        filling = !hadConsumer;
        return accountedFor ? 0 : expected - highest[0];
    }

    private boolean hasLastingConsumer() {
        return consumers > 0 && System.nanoTime() - consumerSeenSince > REAL_CONSUMER.toNanos();
    }

    private int room() {
        refreshCounts();
        long size = window.size(ready, System.nanoTime());
        long limit = Math.min(limit("x-max-length"), limit("x-max-length-bytes") / largest);
        long atOnce = Math.max(1, MAX_BYTES / largest);
        boolean lasting = hasLastingConsumer();
        // The starter's consumers go for a while whenever they change their prefetch, as they do after a first message.
        if (lasting || (consumers > 0 && window.hasTaken())) {
            hadConsumer = true;
            history.trustedUntil = System.nanoTime();
        }
        filling = consumers == 0 && !hadConsumer;
        long room = 0;
        if (filling) {
            room = Math.min(atOnce, roomWithoutConsumer(limit));
        } else if (lasting || (consumers > 0 && !wasIdle)) {
            // Half of a known limit is left to the producers.
            room = Math.min(Math.min(size, atOnce), Math.max(1, limit / 2)) - ready;
            if (hadConsumer && room > 0) {
                history.drops = false;
            }
        }
        return (int) Math.max(0, room);
    }

    private boolean needsConsumer() {
        return history.drops || arguments.containsKey(Arguments.TTL) || arguments.containsKey("x-expires");
    }

    private long roomWithoutConsumer(long limit) {
        if (needsConsumer()) {
            return 0;
        }
        // Limits are round numbers, so one message alone goes past each hundred.
        long step = watched && ready % SendWindow.MAX != 0 ? SendWindow.MAX - ready % SendWindow.MAX : 1;
        boolean refuses = String.valueOf(arguments.get(Arguments.OVERFLOW)).startsWith("reject-publish");
        return refuses ? step : Math.min(step, limit - ready);
    }

    private long limit(String argument) {
        return arguments.get(argument) instanceof Number limit ? limit.longValue() : Long.MAX_VALUE;
    }

    private String reasonToWait() {
        return consumers > 0
                ? "Waiting for the consumers of '%s', which has %d messages ready".formatted(queue, ready)
                : "Waiting for a consumer on '%s', which could drop messages until it has one".formatted(queue);
    }

    private long refreshCounts() {
        AMQP.Queue.DeclareOk found = admin.find(queue);
        if (found == null) {
            throw missing(queue);
        }
        if (consumers == 0) {
            consumerSeenSince = System.nanoTime();
        }
        ready = found.getMessageCount();
        consumers = found.getConsumerCount();
        wasIdle |= consumers == 0;
        return ready;
    }

    private static ActiveJob.EndedException missing(String queue) {
        return new ActiveJob.EndedException(
                State.FAILED, "The queue '%s' does not exist, so the messages stay where they are".formatted(queue));
    }
}
