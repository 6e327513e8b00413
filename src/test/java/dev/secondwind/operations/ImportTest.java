package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ImportTest extends OperatorTest {

    @Test
    void itAddsOnlyWhatIsMissingAlsoWhenItIsSentTwiceAtOnce() {
        fill(20);
        DeadLetterOperations operations = operations(onlooker());
        String lines = export(operations);
        run(operations, Request.of(Action.DISCARD, Selection.ofIds("m1", "m5", "m7")));

        List<CompletableFuture<DeadLetterJob>> both = Stream.generate(() ->
                        CompletableFuture.supplyAsync(() -> load(operations, lines), work -> new Thread(work).start()))
                .limit(2)
                .toList();

        assertThat(both.stream().map(CompletableFuture::join))
                .extracting(job -> "%d %d %s".formatted(job.done(), job.skipped(), job.message()))
                .containsExactlyInAnyOrder(
                        "3 17 Added 3. Skipped 17 already there.", "0 20 Added 0. Skipped 20 already there.");
        assertSameIds(drain(dlq), ids(20));
    }

    @Test
    void identicalTwinsCountSingly() {
        fill(0);
        Stream.of("twin", "twin", "twin").forEach(text -> client.publish(dlq, text));
        DeadLetterOperations operations = operations(onlooker());
        String lines = export(operations);
        client.take(dlq, 2);

        assertEnded(load(operations, lines), State.DONE, 2);

        client.awaitDepth(dlq, 3);
    }

    @Test
    void aMessageThatFailedAgainIsThereAndOneWithAnotherBodyIsNot() {
        DeadLetterOperations operations = operations(consumer());
        client.publish(queue, "first");
        client.awaitDepth(dlq, 1);
        String lines = export(operations);
        run(operations, REPLAY_ALL);
        await().until(() -> listener.calls.size() == 2);
        client.awaitDepth(dlq, 1);

        assertEnded(load(operations, lines), State.DONE, 0);
        assertEnded(load(operations, lines.replace("\"first\"", "\"second\"")), State.DONE, 1);
    }

    @Test
    void aFileThatIsNoExportIsRefusedInPlainWordsAndABadLineByItsNumber() {
        fill(2);
        DeadLetterOperations operations = operations(onlooker());
        ByteArrayOutputStream csv = new ByteArrayOutputStream();
        operations.exportCsv(queue, Selection.ALL, csv);
        String lines = export(operations);

        for (String file : List.of(csv.toString(UTF_8), "\"id\";\"ref\"\n", "<html>", "[" + lines + "]")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> load(operations, file))
                    .withMessageContainingAll("not a JSON Lines export", "CSV");
        }
        for (String bad : List.of("{\"body\":\"x\"}\n", "{\"body\":\n", "{\"body\":\"x\",\n" + lines, "total\n")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> load(operations, "\uFEFF" + lines.replace("\n", "\r\n\r\n") + bad))
                    .withMessageStartingWith("Line 5 ");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> load(operations, lines.replace("20Z", "20")))
                .withMessageContaining("'2023-11-14T22:13:20' must be written as in");
        assertEnded(load(operations, lines.replace("14T22", "14 22")), State.DONE, 0);
        client.awaitDepth(dlq, 2);
    }

    @Test
    void itIsRefusedOverAKnownLimitAndReportsWhatAnUnseenOneDropped() {
        client.declare(queue);
        client.declare(dlq, Map.of("x-max-length", 3));
        List.of("one-a", "one-b").forEach(text -> client.publish(dlq, text));
        DeadLetterOperations operations = operations(onlooker());
        String lines = export(operations);

        assertEnded(load(operations, lines), State.DONE, 0);
        assertThatThrownBy(() -> load(operations, lines.replace("one-", "two-")))
                .hasMessageContaining("x-max-length 3");
        client.awaitDepth(dlq, 2);

        client.delete(dlq);
        management.setPolicy(vhost, "limit", "\\.dlq$", Map.of("max-length", 1));
        client.declare(dlq);
        assertThat(load(operations, lines).message()).startsWith("Added 2. 1 dead letters left");
    }

    private String export(DeadLetterOperations operations) {
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        operations.exportJsonLines(queue, Selection.ALL, lines, "ada");
        return lines.toString(UTF_8);
    }

    private DeadLetterJob load(DeadLetterOperations operations, String file) {
        return operations.importJsonLines(queue, new ByteArrayInputStream(file.getBytes(UTF_8)), "ada");
    }
}
