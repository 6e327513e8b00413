package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage.Group;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.Verdict;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailureGroupsTest extends OperatorTest {

    @Test
    void eachVerdictOfTheApplicationIsAGroupThatNamesItsLine() {
        client.declare(queue);
        DeadLetterOperations operations = operations(app().listener(queue, message -> {
            if (message.getBody().length == 1) {
                throw Verdict.deadLetter("too short");
            }
            throw Verdict.deadLetter("too long").causedBy(new IllegalStateException());
        }));
        List.of("a", "bb").forEach(text -> client.publish(queue, text));
        client.awaitDepth(dlq, 2);

        assertThat(search(operations, Selection.ALL).groups())
                .extracting(Group::frame)
                .hasSize(2)
                .allMatch(frame -> frame.contains("(FailureGroupsTest.java:"));
    }

    @Test
    void aParkedRetryJoinsTheGroupOfThoseThatFailedAtTheSameLine() {
        DeadLetterOperations operations = operations(consumer("secondwind.defaults.delays=1h"));
        client.publish(queue, "exhausted");
        client.awaitDepth(queue + ".retry.1h", 1);
        assertEnded(run(operations, Request.of(Action.RUN_NOW, Selection.ALL)), State.DONE, 1);
        client.awaitDepth(dlq, 1);
        client.publish(queue, "parked");
        client.awaitDepth(queue + ".retry.1h", 1);

        assertEnded(run(operations, Request.of(Action.PARK, Selection.ALL)), State.DONE, 1);

        assertThat(search(operations, Selection.ALL).groups()).singleElement().satisfies(group -> {
            assertThat(group.count()).isEqualTo(2);
            assertThat(group.frame()).contains("OperatorTest$Listener.on");
            String lineNumber = group.frame().replaceAll(".*:(\\d+)\\)", "$1");
            assertThat(search(operations, Selection.containing(lineNumber)).messages())
                    .flatMap(Row::matches)
                    .noneMatch(match -> match.text().contains(".java:"));
        });
    }
}
