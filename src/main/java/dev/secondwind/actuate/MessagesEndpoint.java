package dev.secondwind.actuate;

import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageTrace;
import dev.secondwind.envelope.StackTraces;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.util.Assert;

/** The journal's questions over HTTP. Parameters are taken as text, so that a bad one can be named in the answer. */
@WebEndpoint(id = "messages", defaultAccess = Access.NONE)
public final class MessagesEndpoint {

    private final MessageJournal journal;

    public MessagesEndpoint(MessageJournal journal) {
        this.journal = journal;
    }

    @ReadOperation
    public WebEndpointResponse<Object> message(@Selector String id) {
        return answer(() -> trace(id));
    }

    /** A search, or with no parameter of one, the groups. {@code id} is for an id that does not fit in a path. */
    @ReadOperation
    public WebEndpointResponse<Object> messages(
            @Nullable String id,
            @Nullable String businessKey,
            @Nullable String topic,
            @Nullable String from,
            @Nullable String to,
            @Nullable String size,
            @Nullable String page,
            @Nullable String group) {
        return answer(() -> {
            boolean searches =
                    Stream.of(businessKey, topic, from, to, size, page).anyMatch(Objects::nonNull);
            Assert.isTrue(id == null || (!searches && group == null), "id goes with no other parameter");
            Assert.isTrue(group == null || !searches, "group goes with no other parameter");
            if (id != null) {
                return trace(id);
            }
            if (searches) {
                MessageJournal.Page found = journal.search(
                        new Search(businessKey, topic, time("from", from), time("to", to), size(size), page));
                return respond(200, new Found(found.messages(), found.next(), found.warnings()));
            }
            List<GroupReport> groups = journal.groups().stream()
                    .filter(report -> group == null || report.group().equals(group))
                    .toList();
            return group != null && groups.isEmpty()
                    ? respond(404, new Problem("No application that keeps the journal has declared this group"))
                    : respond(200, new Groups(groups));
        });
    }

    // As OperationResponseBody, these are written by Actuator's own mapper, whatever the application does with its one.

    record Trace(
            String id,
            MessageTrace.@Nullable Summary message,
            @Nullable String explanation,
            List<MessageTrace.Event> timeline,
            List<MessageTrace.GroupStatus> groups,
            List<String> warnings)
            implements OperationResponseBody {}

    record Found(
            List<MessageTrace.Summary> messages, @Nullable String next, List<String> warnings)
            implements OperationResponseBody {}

    record Groups(List<GroupReport> groups) implements OperationResponseBody {}

    record Problem(String error) implements OperationResponseBody {}

    private WebEndpointResponse<Object> trace(String id) {
        MessageTrace trace = journal.find(id);
        return respond(
                trace.message() == null ? 404 : 200,
                new Trace(
                        trace.id(),
                        trace.message(),
                        trace.explanation(),
                        trace.timeline(),
                        trace.groups(),
                        trace.warnings()));
    }

    private static WebEndpointResponse<Object> answer(Supplier<WebEndpointResponse<Object>> question) {
        try {
            return question.get();
        } catch (IllegalArgumentException e) {
            return respond(400, new Problem(StackTraces.message(e)));
        } catch (AmqpException e) {
            return respond(503, new Problem("The journal cannot be read: " + StackTraces.message(e)));
        }
    }

    private static WebEndpointResponse<Object> respond(int status, OperationResponseBody body) {
        return new WebEndpointResponse<>(body, status);
    }

    private static @Nullable Instant time(String parameter, @Nullable String text) {
        try {
            // An unescaped plus sign arrives as a space.
            return text == null
                    ? null
                    : OffsetDateTime.parse(text.replace(' ', '+')).toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    parameter + " must be a time with an offset, as in 2027-01-31T09:30:00Z", e);
        }
    }

    private static int size(@Nullable String text) {
        // The journal names the range.
        return text == null ? Search.DEFAULT_SIZE : text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : 0;
    }
}
