package dev.secondwind.journal.write;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.SendException;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.send.SendObserver;
import java.time.Duration;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.util.StringUtils;

/** Turns what the senders, the consumers and the operators do into events. */
public final class EventRecorder implements ConsumerObserver, SendObserver, OperatorEvents {

    private static final String UNCONFIRMED = "handed to a RabbitTemplate, which does not say whether it arrived";
    private static final int DETAIL_CHARS = 300;
    private static final int NAME_CHARS = 255;

    private final Predicate<ConnectionFactory> onJournalHost;
    private final JournalWriter writer;
    private final InstanceDeclarations declarations;
    private final BusinessKeys businessKeys;

    public EventRecorder(
            Predicate<ConnectionFactory> onJournalHost,
            JournalWriter writer,
            InstanceDeclarations declarations,
            BusinessKeys businessKeys) {
        this.onJournalHost = onJournalHost;
        this.writer = writer;
        this.declarations = declarations;
        this.businessKeys = businessKeys;
    }

    /** Has this instance say anew what it declares. */
    public void declarationsChanged() {
        writer.declarationsChanged();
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
        if (onJournalHost.test(queue.broker().factory())) {
            declarations.listensTo(queue);
            writer.declarationsChanged();
        }
    }

    @Override
    public void released(CoveredQueue queue) {
        if (declarations.released(queue)) {
            writer.declarationsChanged();
        }
    }

    @Override
    public void succeeded(CoveredQueue queue, ReceivedMessage message, long nanos) {
        attempted(queue, message, EventType.CONSUMED, nanos, null, null);
    }

    @Override
    public void blocked(CoveredQueue queue, ReceivedMessage message) {
        if (onJournalHost.test(queue.broker().factory())) {
            long now = System.currentTimeMillis();
            writer.append(JournalEvent.of(
                    EventType.BLOCKED, message.messageId(), now, origin(queue, message, now), queue.name(), null));
        }
    }

    @Override
    public void failed(CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {
        Duration delay = decision instanceof Decision.Retry retry ? retry.delay() : null;
        attempted(
                queue,
                message,
                EventType.FAILED,
                nanos,
                delay,
                SafeText.line(StackTraces.headline(failure), DETAIL_CHARS));
        if (delay != null && queue.policy().ordered()) {
            // It waits in place, so no copy will be stored.
            settled(queue, message, decision);
        } else if (delay != null && !queue.route().offers(delay) && declarations.usesHopQueues(queue.name())) {
            writer.declarationsChanged();
        }
    }

    @Override
    public void settled(CoveredQueue queue, ReceivedMessage message, Decision decision) {
        if (onJournalHost.test(queue.broker().factory())) {
            EventType type = decision instanceof Decision.Retry
                    ? EventType.RETRY_SCHEDULED
                    : decision instanceof Decision.Park ? EventType.DEAD_LETTERED : EventType.DISCARDED;
            String detail =
                    decision instanceof Decision.Park park ? park.reason().label() : null;
            writer.append(new JournalEvent(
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

    @Override
    public void ranNow(String queue, String messageId, long startedAt, String by) {
        operated(EventType.RUN_NOW, queue, messageId, startedAt, by);
    }

    @Override
    public void imported(String queue, String messageId, long startedAt, String by) {
        writer.append(JournalEvent.of(
                EventType.DEAD_LETTERED,
                messageId,
                startedAt,
                null,
                queue,
                SafeText.line("imported by " + by, DETAIL_CHARS)));
    }

    private void operated(EventType type, String queue, String id, long at, String by) {
        writer.append(JournalEvent.of(type, id, at, null, queue, SafeText.line("by " + by, DETAIL_CHARS)));
    }

    private void sent(Sent message, EventType type, long at, @Nullable String detail) {
        if (onJournalHost.test(message.through())) {
            BirthStamp birth = message.birth();
            Origin origin = new Origin(
                    birth.at(),
                    bounded(message.topic()),
                    bounded(message.routingKey()),
                    businessKeys.ofProducer(message.businessKey()),
                    birth.application(),
                    birth.host(),
                    false);
            writer.append(JournalEvent.of(
                    type,
                    bounded(message.id()),
                    at,
                    origin,
                    null,
                    detail == null || detail.length() <= DETAIL_CHARS ? detail : SafeText.line(detail, DETAIL_CHARS)));
        }
    }

    private void attempted(
            CoveredQueue queue,
            ReceivedMessage message,
            EventType type,
            long nanos,
            @Nullable Duration delay,
            @Nullable String detail) {
        if (!onJournalHost.test(queue.broker().factory())) {
            return;
        }
        long now = System.currentTimeMillis();
        long began = now - nanos / 1_000_000;
        boolean first = message.attempt() == 1;
        if (first && message.arrival() == ReceivedMessage.Arrival.REPLAY) {
            writer.append(JournalEvent.of(
                    EventType.REPLAYED, message.messageId(), began, null, queue.name(), JournalEvent.MOVED_BACK));
        }
        writer.append(new JournalEvent(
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

    private Origin origin(CoveredQueue queue, ReceivedMessage message, long began) {
        RawMessage raw = message.raw();
        BirthStamp birth = BirthStamp.of(raw.headers(), began);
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
        return name.length() <= NAME_CHARS ? name : SafeText.line(name, NAME_CHARS);
    }
}
