package dev.secondwind.send;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.publish.Destination;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One message, through all its tries. Only the thread that ended the latest try touches it. */
final class PendingSend {

    interface Outcome {
        /** @param failure null if the message is confirmed */
        void ended(@Nullable SendException failure);
    }

    final SendAddress address;
    final RawMessage content;
    final Destination destination;
    final Outcome outcome;

    private final boolean async;
    private final int retries;
    private int tries;

    /** The first try that may have stored the message, which no later failure can undo. */
    private @Nullable Reason doubt;

    private String doubtDetail = "";

    /** Set when the caller has stopped waiting. */
    volatile boolean abandoned;

    PendingSend(SendAddress address, RawMessage content, SenderSettings settings, boolean async, Outcome outcome) {
        this.address = address;
        this.content = content;
        this.async = async;
        this.retries = async ? settings.asyncRetries() : settings.retries();
        this.outcome = outcome;
        // The delayed-message plugin returns what it has stored, so a return says nothing there.
        boolean mandatory = !content.headers().containsKey("x-delay");
        this.destination = new Destination(
                address.topic(), address.routingKey(), channelKey(address, content.properties()), mandatory);
    }

    /** A refused message closes its channel. So each exchange has its own, and what the broker may object to another. */
    private static String channelKey(SendAddress address, BasicProperties properties) {
        String expiration = properties.getExpiration();
        Map<String, Object> headers = properties.getHeaders();
        boolean doubtful = (properties.getUserId() != null
                        && !properties.getUserId().equals(address.through().getUsername()))
                || (expiration != null && !expiration.matches("[0-9]{1,9}"))
                || isNoList(headers.get("CC"))
                || isNoList(headers.get("BCC"));
        return doubtful ? address.topic() + "\n" : address.topic();
    }

    private static boolean isNoList(@Nullable Object keys) {
        return keys != null && !(keys instanceof List);
    }

    /** Counts a failed try, and says whether the send may be repeated. */
    boolean failed(Reason reason, String detail) {
        tries++;
        if (reason == Reason.UNKNOWN || (reason == Reason.NACKED && doubt == null)) {
            doubt = reason;
            doubtDetail = detail;
        }
        return isTransient(reason) && tries <= retries && !abandoned;
    }

    SendException failure(Reason last, String detail) {
        String text = doubt == null || doubt == last ? detail : doubtDetail + "; then " + detail;
        if (tries > 1) {
            text += ". It was tried " + tries + " times";
        } else if (async && retries == 0 && isTransient(last)) {
            text += ". It was not retried, as secondwind.sender.async-retries is 0";
        }
        return address.failure(requireNonNullElse(doubt, last), text, tries, null);
    }

    static boolean isTransient(Reason reason) {
        return reason == Reason.NOT_SENT || reason == Reason.NACKED || reason == Reason.UNKNOWN;
    }
}
