package dev.secondwind.deadletter;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import dev.secondwind.control.LimitTrial;
import dev.secondwind.control.Shipment;
import dev.secondwind.control.Wire;
import dev.secondwind.envelope.Age;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Destination;
import dev.secondwind.topology.Arguments;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;

/** The retention of one dead-letter queue. */
final class Sweep {

    private static final Log log = LogFactory.getLog(Sweep.class);
    private static final Duration LONGEST_REST = Duration.ofHours(1);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(10);
    private static final int MOST_PER_TURN = 10_000;

    private final Broker broker;
    private final String dlq;
    private final LimitTrial trial;
    private volatile @Nullable Duration retention;
    private Instant next = Instant.EPOCH;

    Sweep(Broker broker, String dlq, @Nullable Duration retention) {
        this.broker = broker;
        this.dlq = dlq;
        this.trial = new LimitTrial(broker);
        this.retention = retention;
    }

    /** Takes the longer of the two, and says whether they were the same. */
    synchronized boolean agreeOn(@Nullable Duration other) {
        Duration own = retention;
        retention = own == null || other == null ? null : Collections.max(List.of(own, other));
        return Objects.equals(own, other);
    }

    void runIfDue() {
        Duration keep = retention;
        Instant now = Instant.now();
        if (keep == null || now.isBefore(next)) {
            return;
        }
        try (Wire wire = new Wire(broker)) {
            next = Collections.min(List.of(sweep(wire, keep, now), now.plus(LONGEST_REST)));
        } catch (IOException | RuntimeException e) {
            log.debug("Could not apply the retention of " + dlq, e);
            next = now.plus(AFTER_FAILURE);
        }
    }

    /** Returns when the next one is due. Closing the channel puts back the head that was not. */
    private Instant sweep(Wire wire, Duration keep, Instant now) throws IOException {
        Channel channel = wire.open();
        int deleted = 0;
        try {
            for (int looked = 0; looked < MOST_PER_TURN; looked++) {
                GetResponse head = channel.basicGet(dlq, false);
                if (head == null) {
                    // Sooner than the retention, as a search may be holding all of them right now.
                    return now.plus(keep.dividedBy(4));
                }
                Raw letter = new Raw(head.getProps(), head.getBody());
                Instant parked = Age.parkedAt(letter);
                if (parked != null && !parked.plus(keep).isAfter(now)) {
                    deleted++;
                } else if (parked == null
                        || parked.isAfter(now.plus(LONGEST_REST))
                        || (Age.isWornByLooking(letter) && !survivesLooking(wire, new Stored(letter).looks()))) {
                    moveToBack(Age.dated(letter, parked == null || parked.isAfter(now) ? now : parked));
                } else {
                    return parked.plus(keep);
                }
                channel.basicAck(head.getEnvelope().getDeliveryTag(), false);
            }
            return now;
        } finally {
            if (deleted > 0) {
                log.info("Deleted %d dead letters from '%s' that were older than %s"
                        .formatted(deleted, dlq, Durations.name(keep)));
            }
        }
    }

    private boolean survivesLooking(Wire wire, long looked) throws IOException {
        Queue declared = broker.topology().describe(dlq, Arguments.keeping());
        return declared != null
                && declared.getArguments().get(Arguments.DELIVERY_LIMIT) instanceof Number limit
                && limit.longValue() >= Arguments.AS_GOOD_AS_NO_LIMIT
                && trial.survives(wire, dlq, looked);
    }

    private void moveToBack(Raw letter) {
        Shipment.store(broker, Destination.queue(dlq), letter).awaitDurable();
    }
}
