package dev.secondwind.journal.query;

import dev.secondwind.MessageTrace;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.journal.format.IndexTerm;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.query.Timeline.Step;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The answer about one id. */
final class MessageLookup {

    private MessageLookup() {}

    static MessageTrace find(JournalReader reader, String id) {
        int term = IndexTerm.ID.hash(id);
        IndexScan index = reader.scanIndex(point -> point.mayHave(term));
        Timeline timeline = new Timeline();
        Stream.concat(index.unindexed().stream(), index.matches().stream())
                .forEach(reader.scan(event -> event.id().equals(id), timeline::add));
        List<Step> steps = timeline.steps();
        if (steps.isEmpty()) {
            Instant made = MessageIds.madeAt(id);
            Instant completeSince = reader.completeSince(index);
            List<String> warnings = reader.warnings(index, made == null ? Long.MIN_VALUE : made.toEpochMilli());
            return new MessageTrace(id, null, whyNot(made, completeSince, warnings), List.of(), List.of(), warnings);
        }
        if (timeline.isCut()) {
            reader.warn("Only the latest %d events with this id are shown.".formatted(Timeline.MAX_EVENTS));
        }
        Origin origin = steps.stream()
                .map(step -> step.event().origin())
                .filter(Objects::nonNull)
                .reduce(Origin::completedBy)
                .orElse(null);
        if (origin == null) {
            reader.warn("The message's first events are not in the journal, so its topic and routing key are unknown.");
            origin = new Origin(steps.get(0).event().at(), "", "", null, null, null, false);
        }
        return new MessageTrace(
                id,
                reader.masker().summary(id, origin),
                null,
                steps.stream().map(Step::view).toList(),
                new GroupStatuses(steps, reader::depth, reader::isPaused, index.now()).of(KnownQueue.all(index)),
                reader.warnings(index, origin.at()));
    }

    private static String whyNot(@Nullable Instant made, @Nullable Instant completeSince, List<String> warnings) {
        if (completeSince == null) {
            return "The journal could not be read, or is empty.";
        }
        if (made != null && made.isBefore(completeSince)) {
            return "It is older than the journal: the id was made at %s, and the journal reaches back to %s."
                    .formatted(made, completeSince);
        }
        return (made != null
                                ? "It was never sent by, or delivered to, an application that keeps the journal, which reaches back to %s."
                                : "It was never sent by, or delivered to, an application that keeps the journal; or it is older than the journal, which reaches back to %s.")
                        .formatted(completeSince)
                + (warnings.isEmpty() ? "" : " Its events may also be among the missing ones: see the warnings.");
    }
}
