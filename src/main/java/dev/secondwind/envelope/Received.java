package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Envelope;
import dev.secondwind.policy.Schedule;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** A raw delivery, and what its headers mean on the queue that it came from. Used by one thread at a time. */
public final class Received {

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

    final Home home;
    final Raw raw;
    final String exchange;
    final String routingKey;

    /** Whether the message's {@code secondwind-} headers are about this queue. */
    final boolean ours;

    /** When this schedule's first delivery arrived. */
    final long since;

    /** From when its age counts: its timestamp, or its first delivery; for a replay, the replay. */
    final long born;

    String history;

    /** Trace headers for the copies, each of which gives way to the producer's own. */
    Map<String, Object> trace = Map.of();

    private final Envelope envelope;
    private final Arrival arrival;
    private final String owner;
    private int attempt;
    private @Nullable String givenId;

    public Received(Home home, Envelope envelope, Raw delivered, long now) {
        this.home = home;
        this.envelope = envelope;
        this.raw = delivered.unpacked();
        Map<String, Object> headers = raw.headers();
        String named = Headers.text(headers.get(Headers.QUEUE));
        String parkedIn = Headers.text(headers.get(Headers.DLQ));
        List<Death> deaths = Death.of(headers);
        // Shovels and replays publish through the default exchange.
        boolean moved = envelope.getExchange().isEmpty();
        Death diedHere = moved ? Death.in(home.queue(), deaths) : null;
        this.ours = home.queue().equals(named);

        String sibling = !moved || ours ? null : siblingIn(named, parkedIn, deaths);
        this.owner = requireNonNullElse(sibling, home.queue());
        if (parkedIn != null
                && (ours || parkedIn.equals(home.deadLetterQueue()))
                && Death.in(parkedIn, deaths) != null) {
            this.arrival = Arrival.BOUNCE;
        } else if (sibling != null) {
            this.arrival = Arrival.STRAY;
        } else if (diedHere != null || (ours && parkedIn != null)) {
            this.arrival = Arrival.REPLAY;
        } else {
            this.arrival = ours ? Arrival.RETRY : Arrival.NEW;
        }

        this.exchange = own(Headers.EXCHANGE, diedHere == null ? envelope.getExchange() : diedHere.exchange());
        this.routingKey = own(Headers.ROUTING_KEY, diedHere == null ? envelope.getRoutingKey() : diedHere.routingKey());
        this.history = own(Headers.HISTORY, "");
        long counted = scheduleNumber(Headers.ATTEMPT);
        this.attempt = counted >= 1 && counted <= MOST_ATTEMPTS ? (int) counted : 1;
        long began = scheduleNumber(Headers.SINCE);
        this.since = began < 0 ? now : Math.min(began, now);
        Date timestamp = arrival == Arrival.NEW ? raw.properties().getTimestamp() : null;
        // A timestamp is in whole seconds, and nothing may expire early. Some clients send 0 for none.
        long birth = timestamp != null && timestamp.toInstant().toEpochMilli() > 0
                ? timestamp.toInstant().toEpochMilli() + 999
                : scheduleNumber(Headers.BORN);
        this.born = birth < 0 ? since : Math.min(birth, since);
    }

    public Arrival arrival() {
        return arrival;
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
            givenId = Ids.at(System.currentTimeMillis());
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

    public Raw raw() {
        return raw;
    }

    /** How long until the producer's {@code expiration} runs out, counted from the first delivery. */
    public long millisLeft(long now) {
        long expiration = Headers.number(expiration());
        return expiration < 0 ? Long.MAX_VALUE : since + expiration - now;
    }

    public long age(long now) {
        return now - born;
    }

    /** The time that a hopping retry is on its way to; in the past for any other message. */
    public long notBefore(long now) {
        long time = scheduleNumber(Headers.NOT_BEFORE);
        return time - now > Schedule.LONGEST_DELAY.toMillis() ? -1 : time;
    }

    /** How often a quorum queue has sent this very copy without an ack. */
    public long earlierDeliveries() {
        return envelope.isRedeliver() ? Headers.number(raw.headers().get(Headers.DELIVERY_COUNT)) : 0;
    }

    /** Whether that queue's TTL sent it here. */
    public boolean expiredIn(String queue) {
        Death death = Death.in(queue, Death.of(raw.headers()));
        return death != null && death.reason().equals("expired");
    }

    public boolean isSuspect() {
        return scheduleNumber(Headers.SUSPECT) > 0;
    }

    /** Adds the current attempt to the history that copies carry. */
    public void recordFailure(Instance instance, Throwable failure, long now) {
        history = History.append(history, attempt, now, instance, failure);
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
        return expiration != null || !ours
                ? expiration
                : Headers.text(raw.headers().get(Headers.EXPIRATION));
    }

    /** Whether the producer wrote this header, as opposed to us or the broker. */
    boolean isProducers(String name) {
        return !Headers.isAboutAQueue(name)
                && !(name.equals(Headers.PLUGIN_DELAY) && envelope.getExchange().endsWith(PLUGIN_EXCHANGE_SUFFIX))
                && !Headers.isBookkeeping(name)
                && !(ours && Headers.isSpringsReport(name) && raw.headers().containsKey(Headers.DLQ));
    }

    private boolean isVisible(String name) {
        if (Headers.isAboutAQueue(name)) {
            return ours && (name.equals(Headers.QUEUE) || name.equals(Headers.USER_ID));
        }
        return arrival == Arrival.NEW || isProducers(name);
    }

    private @Nullable String siblingIn(@Nullable String named, @Nullable String parkedIn, List<Death> deaths) {
        if (named != null && home.deadLetterQueue().equals(parkedIn)) {
            return named.isEmpty() || named.getBytes(UTF_8).length > 255 ? null : named;
        }
        return !deaths.isEmpty() && home.sibling().test(deaths.get(0).queue())
                ? deaths.get(0).queue()
                : null;
    }

    private String own(String name, String otherwise) {
        return ours ? requireNonNullElse(Headers.text(raw.headers().get(name)), otherwise) : otherwise;
    }

    /** A number that counts only within one schedule. */
    private long scheduleNumber(String name) {
        return arrival == Arrival.RETRY ? Headers.number(raw.headers().get(name)) : -1;
    }
}
