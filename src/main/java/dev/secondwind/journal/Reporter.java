package dev.secondwind.journal;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.SendException;
import dev.secondwind.consume.ConsumerObserver;
import dev.secondwind.consume.CoveredQueue;
import dev.secondwind.envelope.Birth;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Received;
import dev.secondwind.envelope.Text;
import dev.secondwind.envelope.Traces;
import dev.secondwind.journal.Event.Origin;
import dev.secondwind.policy.Decision;
import dev.secondwind.send.SendObserver;
import java.time.Duration;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.util.StringUtils;

/** Turns what the senders, the consumers and the operators do into events. */
public final class Reporter implements ConsumerObserver, SendObserver, OperatorEvents {

    /** The detail of a replay that a consumer noticed, which gives way to an operator's own record of it. */
    static final String MOVED_BACK = "moved back from the dead-letter queue";

    private static final String UNCONFIRMED = "handed to a RabbitTemplate, which does not say whether it arrived";
    private static final int DETAIL_CHARS = 300;
    private static final int NAME_CHARS = 255;

    private final Predicate<ConnectionFactory> home;
    private final JournalWriter writer;
    private final Declarations declarations;
    private final BusinessKeys businessKeys;

    Reporter(
            Predicate<ConnectionFactory> home,
            JournalWriter writer,
            Declarations declarations,
            BusinessKeys businessKeys) {
        this.home = home;
        this.writer = writer;
        this.declarations = declarations;
        this.businessKeys = businessKeys;
    }

    /** Has this instance say anew what it declares. */
    public void declarationsChanged() {
        writer.rosterChanged();
    }

    @Override
    public void confirmed(Sent message) {
        sent(message, EventType.SENT, message.birth().at(), null);
    }

    @Override
    public void handedOver(Sent message) {
        sent(message, EventType.SENT, message.birth().at(), UNCONFIRMED);
    }

    @Override
    public void failed(Sent message, SendException failure) {
        sent(
                message,
                EventType.SEND_FAILED,
                System.currentTimeMillis(),
                failure.reason() + ": " + failure.getMessage());
    }

    @Override
    public void covered(CoveredQueue queue) {
        if (home.test(queue.broker().factory())) {
            declarations.listensTo(queue);
            writer.rosterChanged();
        }
    }

    @Override
    public void succeeded(CoveredQueue queue, Received message, long nanos) {
        attempted(queue, message, EventType.CONSUMED, nanos, null, null);
    }

    @Override
    public void failed(CoveredQueue queue, Received message, long nanos, Throwable failure, Decision decision) {
        Duration delay = decision instanceof Decision.Retry retry ? retry.delay() : null;
        attempted(queue, message, EventType.FAILED, nanos, delay, Text.line(Traces.headline(failure), DETAIL_CHARS));
        if (delay != null && queue.policy().ordered()) {
            // It waits in place, so no copy will be stored.
            settled(queue, message, decision);
        } else if (delay != null && !queue.route().offers(delay) && declarations.hops(queue.name())) {
            writer.rosterChanged();
        }
    }

    @Override
    public void settled(CoveredQueue queue, Received message, Decision decision) {
        if (home.test(queue.broker().factory())) {
            EventType type = decision instanceof Decision.Retry
                    ? EventType.RETRY_SCHEDULED
                    : decision instanceof Decision.Park ? EventType.DEAD_LETTERED : EventType.DISCARDED;
            String detail =
                    decision instanceof Decision.Park park ? park.reason().label() : null;
            writer.append(new Event(
                    type,
                    message.messageId(),
                    System.currentTimeMillis(),
                    null,
                    queue.name(),
                    message.attempt(),
                    -1,
                    0,
                    detail));
        }
    }

    @Override
    public void replayed(String queue, String messageId, long startedAt, String by) {
        operated(EventType.REPLAYED, queue, messageId, startedAt, by);
    }

    @Override
    public void discarded(String queue, String messageId, String by) {
        operated(EventType.DISCARDED, queue, messageId, System.currentTimeMillis(), by);
    }

    @Override
    public void parked(String queue, String messageId, String by) {
        operated(EventType.DEAD_LETTERED, queue, messageId, System.currentTimeMillis(), by);
    }

    private void operated(EventType type, String queue, String id, long at, String by) {
        writer.append(Event.of(type, id, at, null, queue, Text.line("by " + by, DETAIL_CHARS)));
    }

    private void sent(Sent message, EventType type, long at, @Nullable String detail) {
        if (home.test(message.through())) {
            Birth birth = message.birth();
            Origin origin = new Origin(
                    birth.at(),
                    bounded(message.topic()),
                    bounded(message.routingKey()),
                    BusinessKeys.text(message.businessKey()),
                    birth.application(),
                    birth.host(),
                    false);
            writer.append(Event.of(
                    type,
                    bounded(message.id()),
                    at,
                    origin,
                    null,
                    detail == null || detail.length() <= DETAIL_CHARS ? detail : Text.line(detail, DETAIL_CHARS)));
        }
    }

    private void attempted(
            CoveredQueue queue,
            Received message,
            EventType type,
            long nanos,
            @Nullable Duration delay,
            @Nullable String detail) {
        if (!home.test(queue.broker().factory())) {
            return;
        }
        long now = System.currentTimeMillis();
        long began = now - nanos / 1_000_000;
        boolean first = message.attempt() == 1;
        if (first && message.arrival() == Received.Arrival.REPLAY) {
            writer.append(Event.of(EventType.REPLAYED, message.messageId(), began, null, queue.name(), MOVED_BACK));
        }
        writer.append(new Event(
                type,
                message.messageId(),
                now,
                first ? origin(queue, message, began) : null,
                queue.name(),
                message.attempt(),
                nanos / 1_000,
                delay == null ? 0 : now + delay.toMillis(),
                detail));
    }

    private Origin origin(CoveredQueue queue, Received message, long began) {
        Raw raw = message.raw();
        Birth birth = Birth.of(raw.headers(), began);
        return new Origin(
                birth == null ? began : birth.at(),
                bounded(message.exchange()),
                bounded(message.routingKey()),
                businessKeys.of(queue.name(), raw),
                birth == null ? null : bounded(birth.application()),
                birth == null ? null : bounded(birth.host()),
                !StringUtils.hasLength(raw.properties().getMessageId()));
    }

    /** Anyone can write a header of any length. */
    private static String bounded(String name) {
        return name.length() <= NAME_CHARS ? name : Text.line(name, NAME_CHARS);
    }
}
