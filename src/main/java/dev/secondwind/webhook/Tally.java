package dev.secondwind.webhook;

import dev.secondwind.DeadLetter;
import dev.secondwind.envelope.Instance;
import dev.secondwind.envelope.Text;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Like dead letters that have not been reported yet.
 *
 * @param messageId of the latest
 * @param exceptionMessage of the latest
 */
record Tally(Kind kind, long count, Instant first, Instant last, String messageId, String exceptionMessage) {

    /** What makes dead letters alike. Anyone can write these headers, so only what a name needs is kept of them. */
    record Kind(String queue, String reason, String exception) {

        private static final Pattern MARKUP = Pattern.compile("[^\\p{L}\\p{N}._$: -]");

        Kind {
            queue = plain(queue);
            reason = plain(reason);
            exception = plain(exception);
        }

        static Kind of(DeadLetter letter) {
            return new Kind(letter.queue(), letter.reason(), letter.exception());
        }

        private static String plain(String text) {
            return MARKUP.matcher(Text.line(text, 255)).replaceAll("_");
        }
    }

    static Tally of(Kind kind, DeadLetter letter) {
        return new Tally(
                kind,
                1,
                letter.failedAt(),
                letter.failedAt(),
                Text.line(letter.properties().getMessageId(), 255),
                Text.line(letter.exceptionMessage(), 300));
    }

    Tally plus(Tally later) {
        return new Tally(
                kind,
                count + later.count,
                Collections.min(List.of(first, later.first)),
                Collections.max(List.of(last, later.last)),
                later.messageId,
                later.exceptionMessage);
    }

    Map<String, Object> toAlert(Instance instance, boolean withExceptionMessage) {
        Map<String, Object> alert = new LinkedHashMap<>();
        alert.put(
                "text",
                "%d dead letter%s from '%s' (%s) %s"
                        .formatted(count, count == 1 ? "" : "s", kind.queue(), kind.reason(), kind.exception())
                        .strip());
        alert.put("application", instance.application());
        alert.put("host", instance.host());
        alert.put("queue", kind.queue());
        alert.put("reason", kind.reason());
        alert.put("exception", kind.exception());
        alert.put("count", count);
        alert.put("firstFailedAt", first.toString());
        alert.put("lastFailedAt", last.toString());
        alert.put("messageId", messageId);
        if (withExceptionMessage) {
            alert.put("exceptionMessage", exceptionMessage);
        }
        return alert;
    }
}
