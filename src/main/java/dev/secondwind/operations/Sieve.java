package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Tells the messages that a selection means. Text is found only where a view would show it. */
final class Sieve implements Predicate<Stored> {

    private final Selection selection;
    private final boolean waiting;
    private final Views views;
    private final Secrets secrets;
    private final @Nullable Needle needle;
    private final boolean hasRefs;

    /** The mask's own stars would tell which secrets contain a star, if the unmasked text were searched first. */
    private final boolean masksFirst;

    Sieve(Selection selection, boolean waiting, Views views) {
        this.selection = selection;
        this.waiting = waiting;
        this.views = views;
        this.secrets = views.secrets();
        Set<String> ids = selection.ids();
        this.hasRefs = ids != null && ids.stream().anyMatch(id -> id.matches("[0-9a-f]{16}"));
        String text = selection.text();
        this.needle = text == null ? null : new Needle(text);
        this.masksFirst = text != null && text.contains("*");
    }

    @Override
    public boolean test(Stored message) {
        return isNamed(message)
                && isInTime(message)
                && (selection.group() == null || selection.group().equals(Views.hex(message.group())))
                && (needle == null || mentions(message, needle));
    }

    private boolean isNamed(Stored message) {
        Set<String> ids = selection.ids();
        String id = message.id();
        return ids == null
                || (id != null && ids.contains(id))
                || (hasRefs && ids.contains(Views.hex(views.ref(message))));
    }

    private boolean isInTime(Stored message) {
        Instant from = selection.from();
        Instant to = selection.to();
        if (from == null && to == null) {
            return true;
        }
        Instant at = Views.time(message, waiting);
        return at != null && (from == null || !at.isBefore(from)) && (to == null || at.isBefore(to));
    }

    private boolean mentions(Stored message, Needle wanted) {
        Raw raw = message.raw();
        for (Object value : Property.values(raw.properties()).values()) {
            if (value instanceof String text && shows(text, wanted)) {
                return true;
            }
        }
        // The long texts come last.
        for (Map.Entry<String, Object> header : raw.headers().entrySet()) {
            String name = header.getKey();
            if ((!Stored.isShownApart(name)
                            && !Stored.isCounter(name)
                            && shows(Views.text(header.getValue()), wanted)
                            && !secrets.isSecret(name))
                    || (!Stored.isStandard(name) && wanted.isIn(name))) {
                return true;
            }
        }
        return shows(new String(Bodies.plain(raw), UTF_8), wanted)
                || shows(message.historyText(), wanted)
                || shows(message.stackTrace(), wanted);
    }

    private boolean shows(String text, Needle wanted) {
        return (masksFirst || wanted.isIn(text)) && wanted.isIn(secrets.mask(text));
    }
}
