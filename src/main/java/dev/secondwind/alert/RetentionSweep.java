package dev.secondwind.alert;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.envelope.DeadLetterAge;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration.OfQueue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/** The retention of one dead-letter queue. */
final class RetentionSweep {

    private static final Log log = LogFactory.getLog(RetentionSweep.class);
    private static final Duration LONGEST_REST = Duration.ofHours(1);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(10);
    private static final int MOST_PER_TURN = 10_000;

    private final Broker broker;
    private final String dlq;

    /** With the arguments that were last found, as the broker logs an error for each wrong guess. */
    private OfQueue declaration;

    private volatile @Nullable Duration retention;
    private Instant next = Instant.EPOCH;

    RetentionSweep(Broker broker, OfQueue declaration, @Nullable Duration retention) {
        this.broker = broker;
        this.dlq = declaration.name();
        this.declaration = declaration;
        this.retention = retention;
    }

    /** Takes the longer of the two, and says whether they were the same. */
    synchronized boolean agreeOn(@Nullable Duration other) {
        Duration own = retention;
        retention = own == null || other == null ? null : Collections.max(List.of(own, other));
        return Objects.equals(own, other);
    }

    /** Returns when it is next due; empty if there is no retention. */
    Optional<Instant> runIfDue() {
        Duration keep = retention;
        Instant now = Instant.now();
        if (keep == null) {
            return Optional.empty();
        }
        if (now.isBefore(next)) {
            return Optional.of(next);
        }
        try (AdminChannels admin = new AdminChannels(broker.factory())) {
            next = Collections.min(List.of(sweep(admin, keep, now), now.plus(LONGEST_REST)));
        } catch (IOException | RuntimeException e) {
            log.debug("Could not apply the retention of " + dlq, e);
            next = now.plus(AFTER_FAILURE);
        }
        return Optional.of(next);
    }

    /** Returns when the next one is due. Closing the channel puts back the head that was not. */
    private Instant sweep(AdminChannels admin, Duration keep, Instant now) throws IOException {
        Channel channel = admin.open();
        SingletonSupplier<Long> looksBeforeCopy = SingletonSupplier.of(() -> looksBeforeCopy(admin));
        long toSee = MOST_PER_TURN;
        boolean keptOne = false;
        int deleted = 0;
        try {
            for (int looked = 0; looked < toSee; looked++) {
                GetResponse head = channel.basicGet(dlq, false);
                if (head == null) {
                    // Sooner than the retention, as a search may be holding all of them right now.
                    return now.plus(keep.dividedBy(4));
                }
                if (looked == 0 && looksBeforeCopy.obtain() == 0) {
                    // Even a fresh copy cannot be given back, so the queue is gone through once.
                    toSee = Math.min(toSee, head.getMessageCount() + 1L);
                }
                RawMessage letter = new RawMessage(head.getProps(), head.getBody());
                Instant parked = DeadLetterAge.parkedAt(letter);
                if (parked != null && !parked.plus(keep).isAfter(now)) {
                    deleted++;
                } else if (parked == null
                        || parked.isAfter(now.plus(LONGEST_REST))
                        || new StoredMessage(letter).looks() >= looksBeforeCopy.obtain()) {
                    keptOne = true;
                    if (!moveToBack(
                            admin, DeadLetterAge.dated(letter, parked == null || parked.isAfter(now) ? now : parked))) {
                        // Each further look would count against it.
                        return now.plus(LONGEST_REST);
                    }
                } else {
                    return parked.plus(keep);
                }
                channel.basicAck(head.getEnvelope().getDeliveryTag(), false);
            }
            return keptOne && looksBeforeCopy.obtain() == 0 ? now.plus(keep.dividedBy(4)) : now;
        } finally {
            if (deleted > 0) {
                log.info("Deleted %d dead letters from '%s' that were older than %s"
                        .formatted(deleted, dlq, Durations.name(keep)));
            }
        }
    }

    private long looksBeforeCopy(AdminChannels admin) {
        try {
            Map<String, Object> arguments = broker.topology().arguments(declaration);
            if (arguments == null) {
                return Arguments.LOOKS_BEFORE_COPY;
            }
            declaration = new OfQueue(dlq, arguments, declaration.required());
            return Arguments.hasSafetyNet(arguments)
                    ? Long.MAX_VALUE
                    : Arguments.looksBeforeCopy(arguments, admin.brokerIsAtLeast(4));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits out an alarm, with the original in hand. Says whether the copy is stored. */
    private boolean moveToBack(AdminChannels admin, RawMessage letter) {
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        publishes.add(Destination.queue(dlq), letter);
        String trouble = publishes.await(() -> !admin.isOpen());
        if (trouble != null) {
            log.warn("The retention of '%s' rests for an hour. %s".formatted(dlq, trouble));
        }
        publishes.awaitDurable();
        return trouble == null;
    }
}
