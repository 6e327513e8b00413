package dev.secondwind.journal;

import dev.secondwind.MessageTrace;
import dev.secondwind.envelope.Ids;
import dev.secondwind.journal.Event.Origin;
import dev.secondwind.journal.Timeline.Step;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The answer about one id. */
final class Lookup {

    private Lookup() {}

    static MessageTrace find(Inquiry inquiry, String id) {
        int term = Term.ID.hash(id);
        Survey survey = inquiry.survey(point -> point.mayHave(term));
        Timeline timeline = new Timeline();
        Stream.concat(survey.unindexed().stream(), survey.matches().stream()).forEach(inquiry.scan((source, event) -> {
            if (event.id().equals(id)) {
                timeline.add(source, event);
            }
        }));
        List<Step> steps = timeline.steps();
        if (steps.isEmpty()) {
            Instant made = Ids.madeAt(id);
            Instant reach = inquiry.reach(survey);
            List<String> warnings = inquiry.warnings(survey, made == null ? Long.MIN_VALUE : made.toEpochMilli());
            return new MessageTrace(id, null, whyNot(made, reach, warnings), List.of(), List.of(), warnings);
        }
        if (timeline.isCut()) {
            inquiry.warn("Only the latest %d events with this id are shown.".formatted(Timeline.MOST_EVENTS));
        }
        Origin origin = steps.stream()
                .map(step -> step.event().origin())
                .filter(Objects::nonNull)
                .reduce(Origin::completedBy)
                .orElse(null);
        if (origin == null) {
            inquiry.warn(
                    "The message's first events are not in the journal, so its topic and routing key are unknown.");
            origin = new Origin(steps.get(0).event().at(), "", "", null, null, null, false);
        }
        return new MessageTrace(
                id,
                origin.summary(id),
                null,
                steps.stream().map(Step::view).toList(),
                new Statuses(steps, inquiry::depth, survey.now()).of(KnownQueue.all(survey)),
                inquiry.warnings(survey, origin.at()));
    }

    private static String whyNot(@Nullable Instant made, @Nullable Instant reach, List<String> warnings) {
        if (reach == null) {
            return "The journal could not be read, or is empty.";
        }
        if (made != null && made.isBefore(reach)) {
            return "It is older than the journal: the id was made at %s, and the journal reaches back to %s."
                    .formatted(made, reach);
        }
        return (made != null
                                ? "It was never sent by, or delivered to, an application that keeps the journal, which reaches back to %s."
                                : "It was never sent by, or delivered to, an application that keeps the journal; or it is older than the journal, which reaches back to %s.")
                        .formatted(reach)
                + (warnings.isEmpty() ? "" : " Its events may also be among the missing ones: see the warnings.");
    }
}
