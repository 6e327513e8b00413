package dev.secondwind.journal.query;

import dev.secondwind.MessageTrace.Summary;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.mask.Secrets;
import java.time.Instant;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Masks what an answer takes from the journal. That is done on reading, so it also holds for what was stored before a
 * word was made secret. Ids and the names of topics and queues are addresses, and stay as they are.
 *
 * @param hasSecretKey whether a queue's business key is a secret; asked with null for a send or another application's queue
 * @param application this one
 */
public record EventMasker(Secrets secrets, Predicate<@Nullable String> hasSecretKey, String application) {

    /** All but the routing key, by which the statuses are worked out. */
    JournalEvent of(WriterIdentity source, JournalEvent event) {
        Origin origin = event.origin();
        if (origin != null && origin.businessKey() != null) {
            boolean secret = hasSecretKey.test(source.application().equals(application) ? event.queue() : null);
            origin = origin.withBusinessKey(secret ? Secrets.MASK : secrets.mask(origin.businessKey()));
        }
        return new JournalEvent(
                event.type(),
                event.id(),
                event.at(),
                origin,
                event.queue(),
                event.attempt(),
                event.micros(),
                event.due(),
                text(event.detail()));
    }

    /** @param origin of an event from {@link #of} */
    Summary summary(String id, Origin origin) {
        return new Summary(
                id,
                origin.topic(),
                secrets.mask(origin.routingKey()),
                origin.businessKey(),
                Instant.ofEpochMilli(origin.at()),
                text(origin.application()),
                text(origin.host()));
    }

    private @Nullable String text(@Nullable String text) {
        return text == null ? null : secrets.mask(text);
    }
}
