package dev.secondwind.alert.webhook;

import dev.secondwind.DeadLetter;
import dev.secondwind.alert.Eviction;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.SafeText;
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
 * @param explanation empty, unless the broker deleted these dead letters
 */
record AlertGroup(
        Kind kind,
        long count,
        Instant first,
        Instant last,
        String messageId,
        String exceptionMessage,
        String explanation) {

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
            return MARKUP.matcher(SafeText.line(text, 255)).replaceAll("_");
        }
    }

    static AlertGroup of(Kind kind, DeadLetter letter) {
        return new AlertGroup(
                kind,
                1,
                letter.failedAt(),
                letter.failedAt(),
                SafeText.line(letter.properties().getMessageId(), 255),
                SafeText.line(letter.exceptionMessage(), 300),
                "");
    }

    static AlertGroup of(Eviction deletion, Instant now) {
        Kind kind = new Kind(deletion.deadLetterQueue(), "deleted:" + deletion.reason(), "");
        return new AlertGroup(kind, 1, now, now, "", "", deletion.explanation());
    }

    AlertGroup plus(AlertGroup later) {
        return new AlertGroup(
                kind,
                count + later.count,
                Collections.min(List.of(first, later.first)),
                Collections.max(List.of(last, later.last)),
                later.messageId,
                later.exceptionMessage,
                later.explanation);
    }

    Map<String, Object> toAlert(ApplicationInstance instance, boolean withExceptionMessage) {
        Map<String, Object> alert = new LinkedHashMap<>();
        String letters = "%d dead letter%s from '%s'".formatted(count, count == 1 ? "" : "s", kind.queue());
        alert.put(
                "text",
                explanation.isEmpty()
                        ? "%s (%s) %s"
                                .formatted(letters, kind.reason(), kind.exception())
                                .strip()
                        : "The broker deleted %s. %s".formatted(letters, explanation));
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
