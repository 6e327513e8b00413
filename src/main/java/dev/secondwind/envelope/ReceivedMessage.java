package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import dev.secondwind.policy.Schedule;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** A raw delivery, and what its headers mean on the queue that it came from. Used by one thread at a time. */
public final class ReceivedMessage {

    /** How the message got here. */
    public enum Arrival {
        NEW,
        RETRY,
        /** Moved back from the dead-letter queue. */
        REPLAY,
        /** Sent back by a TTL on the dead-letter queue, which nobody decided. */
        BOUNCE,
        /** A sibling's dead letter, moved here from the queue that we share. */
        STRAY
    }

    /** Ends the name of the exchange in which the delayed-message plugin keeps a queue's retries. */
    public static final String PLUGIN_EXCHANGE_SUFFIX = ".retry.delayed";

    /** Far above any schedule. A larger count is garbage. */
    private static final int MOST_ATTEMPTS = 1_000_000;

    final OwnQueues ownQueues;
    final RawMessage raw;
    final String exchange;
    final String routingKey;

    /** Whether the message's {@code secondwind-} headers are about this queue. */
    final boolean headersAreOurs;

    /** When this schedule's first delivery arrived. */
    final long firstDeliveredAt;

    /** From when its age counts: its timestamp, or its first delivery; for a replay, the replay. */
    final long ageCountsFrom;

    String history;

    /** Trace headers for the copies, each of which gives way to the producer's own. */
    Map<String, Object> trace = Map.of();

    private final Envelope envelope;
    private final Arrival arrival;
    private final String owner;
    private final @Nullable XDeathEntry lastDeath;
    private int attempt;
    private @Nullable String givenId;
    private @Nullable Throwable lastFailure;

    public ReceivedMessage(OwnQueues ownQueues, Envelope envelope, RawMessage delivered, long now) {
        this.ownQueues = ownQueues;
        this.envelope = envelope;
        this.raw = delivered.unpacked();
        Map<String, Object> headers = raw.headers();
        String named = Headers.text(headers.get(Headers.QUEUE));
        String parkedIn = Headers.text(headers.get(Headers.DLQ));
        List<XDeathEntry> deaths = XDeathEntry.of(headers);
        this.lastDeath = deaths.isEmpty() ? null : deaths.get(0);
        // Shovels and replays publish through the default exchange.
        boolean moved = envelope.getExchange().isEmpty();
        XDeathEntry diedHere = moved ? XDeathEntry.in(ownQueues.queue(), deaths) : null;
        this.headersAreOurs = ownQueues.queue().equals(named);

        String sibling = !moved || headersAreOurs ? null : siblingIn(named, parkedIn, deaths);
        this.owner = requireNonNullElse(sibling, ownQueues.queue());
        if (parkedIn != null
                && (headersAreOurs || parkedIn.equals(ownQueues.deadLetterQueue()))
                && XDeathEntry.in(parkedIn, deaths) != null) {
            this.arrival = Arrival.BOUNCE;
        } else if (sibling != null) {
            this.arrival = Arrival.STRAY;
        } else if (diedHere != null || (headersAreOurs && parkedIn != null)) {
            this.arrival = Arrival.REPLAY;
        } else {
            this.arrival = headersAreOurs ? Arrival.RETRY : Arrival.NEW;
        }

        this.exchange = own(Headers.EXCHANGE, diedHere == null ? envelope.getExchange() : diedHere.exchange());
        this.routingKey = own(Headers.ROUTING_KEY, diedHere == null ? envelope.getRoutingKey() : diedHere.routingKey());
        this.history = own(Headers.HISTORY, "");
        long counted = scheduleNumber(Headers.ATTEMPT);
        this.attempt = counted >= 1 && counted <= MOST_ATTEMPTS ? (int) counted : 1;
        long began = scheduleNumber(Headers.SINCE);
        this.firstDeliveredAt = began < 0 ? now : Math.min(began, now);
        Date timestamp = arrival == Arrival.NEW ? raw.properties().getTimestamp() : null;
        // A timestamp is in whole seconds, and nothing may expire early. Some clients send 0 for none.
        long birth = timestamp != null && timestamp.toInstant().toEpochMilli() > 0
                ? timestamp.toInstant().toEpochMilli() + 999
                : scheduleNumber(Headers.BORN);
        this.ageCountsFrom = birth < 0 ? firstDeliveredAt : Math.min(birth, firstDeliveredAt);
    }

    public Arrival arrival() {
        return arrival;
    }

    /** Whether it is a dead letter that has only been misdirected here. */
    public boolean isForAnotherQueue() {
        return arrival == Arrival.STRAY || arrival == Arrival.BOUNCE;
    }

    /** The queue that the message belongs to, which differs from this one for a stray. */
    public String owner() {
        return owner;
    }

    public int attempt() {
        return attempt;
    }

    /** The producer's id, or else one that is made up on first use and goes into every copy. */
    public String messageId() {
        String id = raw.properties().getMessageId();
        if (StringUtils.hasLength(id)) {
            return id;
        }
        if (givenId == null) {
            givenId = MessageIds.at(System.currentTimeMillis());
        }
        return givenId;
    }

    /** The exchange that the message first came through. */
    public String exchange() {
        return exchange;
    }

    public String routingKey() {
        return routingKey;
    }

    /** When this retry was due, in epoch milliseconds; -1 if it is no retry. */
    public long due() {
        return scheduleNumber(Headers.DUE);
    }

    public RawMessage raw() {
        return raw;
    }

    /** How long until the producer's {@code expiration} runs out, counted from the first delivery. */
    public long millisLeft(long now) {
        long expiration = Headers.number(expiration());
        return expiration < 0 ? Long.MAX_VALUE : firstDeliveredAt + expiration - now;
    }

    public long age(long now) {
        return now - ageCountsFrom;
    }

    /**
     * The time that a retry is on its way to, if the broker has sent it back; in the past for any other message. One
     * that an operator has moved out of its delay queue is due.
     */
    public long notBefore(long now) {
        long time = Math.max(scheduleNumber(Headers.NOT_BEFORE), lastDeath == null ? -1 : due());
        return time - now > Schedule.LONGEST_DELAY.toMillis() ? -1 : time;
    }

    /** Whether it is a retry that is meant to come back several times before it is due. */
    public boolean isHopping() {
        return scheduleNumber(Headers.NOT_BEFORE) >= 0;
    }

    /** Whether the broker has moved it out of some queue since we last saw it. */
    public boolean wasDeadLettered() {
        return lastDeath != null;
    }

    /** Whether a length limit with {@code drop-head} pushed it out of a queue. */
    public boolean wasDropped() {
        return lastDeath != null && lastDeath.reason().equals("maxlen");
    }

    /** Whether a length limit or a delivery limit pushed it out of the queue that it was waiting in. */
    public boolean wasEvicted() {
        return lastDeath != null && !lastDeath.reason().equals("expired");
    }

    /** How often a quorum queue has sent this very copy without an ack. */
    public long earlierDeliveries() {
        return envelope.isRedeliver() ? raw.deliveryCount() : 0;
    }

    /** Whether this is that delivery, or the same message delivered again. */
    public boolean isOrRepeats(ReceivedMessage earlier) {
        return equals(earlier)
                || (envelope.isRedeliver()
                        && Objects.equals(
                                raw.properties().getMessageId(),
                                earlier.raw.properties().getMessageId())
                        && Arrays.equals(raw.body(), earlier.raw.body()));
    }

    /** Takes over the attempts that were made in place on an earlier delivery. */
    public void continueFrom(ReceivedMessage earlier) {
        attempt = earlier.attempt;
        history = earlier.history;
        givenId = earlier.givenId;
    }

    /** Whether that queue's TTL sent it here. */
    public boolean expiredIn(String queue) {
        XDeathEntry death = XDeathEntry.in(queue, XDeathEntry.of(raw.headers()));
        return death != null && death.reason().equals("expired");
    }

    public boolean isSuspect() {
        return scheduleNumber(Headers.SUSPECT) > 0;
    }

    /** Adds the current attempt to the history that copies carry. */
    public void recordFailure(ApplicationInstance instance, Throwable failure, long now) {
        history = FailureHistory.append(history, attempt, now, instance, failure);
        lastFailure = failure;
    }

    /** The application's frame nearest to the last failure; empty if there is none. */
    String frame() {
        return lastFailure != null
                ? ThrowSite.frameOf(lastFailure)
                : SafeText.line(own(Headers.FRAME, ""), ThrowSite.MOST_CHARS);
    }

    public void joinTrace(Map<String, Object> headers) {
        trace = headers;
    }

    public void nextAttempt() {
        attempt++;
    }

    /** The envelope that the listener sees: the one that the message first came with. */
    public Envelope listenersEnvelope() {
        return arrival == Arrival.NEW
                ? envelope
                : new Envelope(envelope.getDeliveryTag(), envelope.isRedeliver(), exchange, routingKey);
    }

    /**
     * The properties that the listener sees. The traces of our own round trips are left out, so that a listener which
     * copies its headers onto an outgoing message cannot make that one look like a dead letter.
     */
    public BasicProperties listenersProperties() {
        Map<String, Object> headers = new HashMap<>();
        raw.headers().forEach((name, value) -> {
            if (isVisible(name)) {
                headers.put(name, value instanceof byte[] bytes ? bytes.clone() : value);
            }
        });
        headers.put(Headers.ATTEMPT, attempt);
        return raw.properties().builder().headers(headers).build();
    }

    @Nullable
    String expiration() {
        String expiration = raw.properties().getExpiration();
        return expiration != null || !headersAreOurs
                ? expiration
                : Headers.text(raw.headers().get(Headers.EXPIRATION));
    }

    /** Whether the producer wrote this header, as opposed to us or the broker. */
    boolean isProducers(String name) {
        return !Headers.isAboutAQueue(name)
                && !(name.equals(Headers.PLUGIN_DELAY) && envelope.getExchange().endsWith(PLUGIN_EXCHANGE_SUFFIX))
                && !Headers.isBookkeeping(name)
                && !(headersAreOurs
                        && Headers.isSpringsReport(name)
                        && raw.headers().containsKey(Headers.DLQ));
    }

    private boolean isVisible(String name) {
        if (Headers.isAboutAQueue(name)) {
            return headersAreOurs && (name.equals(Headers.QUEUE) || name.equals(Headers.USER_ID));
        }
        return arrival == Arrival.NEW || isProducers(name);
    }

    private @Nullable String siblingIn(@Nullable String named, @Nullable String parkedIn, List<XDeathEntry> deaths) {
        if (named != null && ownQueues.deadLetterQueue().equals(parkedIn)) {
            return named.isEmpty() || named.getBytes(UTF_8).length > 255 ? null : named;
        }
        return !deaths.isEmpty() && ownQueues.sibling().test(deaths.get(0).queue())
                ? deaths.get(0).queue()
                : null;
    }

    private String own(String name, String otherwise) {
        return headersAreOurs ? requireNonNullElse(Headers.text(raw.headers().get(name)), otherwise) : otherwise;
    }

    /** A number that counts only within one schedule. */
    private long scheduleNumber(String name) {
        return arrival == Arrival.RETRY ? Headers.number(raw.headers().get(name)) : -1;
    }
}
