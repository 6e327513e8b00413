package dev.secondwind.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageSender;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.rig.Client;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The journal agrees with what operators did, and with what the dead-letter operations say. */
class OperatorActionsTest extends JournalSupport {

    private static final String BILLING = "orders.billing";

    private MessageJournal journal;
    private DeadLetterOperations operations;
    private MessageSender sender;

    @BeforeEach
    void start() {
        var context = journaled("billing", "secondwind.consumers.billing.topic=orders", "secondwind.defaults.delays=1h")
                .listener(BILLING, message -> {
                    throw new IllegalStateException("no luck");
                })
                .start();
        journal = journal(context);
        operations = context.getBean(DeadLetterOperations.class);
        sender = context.getBean(MessageSender.class);
    }

    @Test
    void aMessageThatIsRunNowOrImportedHasItsTrueStatus() {
        String id = sender.send("orders", "order", "x");
        client.awaitDepth(BILLING + ".retry.1h", 1);
        pause();

        run(Action.RUN_NOW);
        assertThat(journal.find(id).groups()).singleElement().satisfies(group -> {
            assertThat(group)
                    .extracting(GroupStatus::status, GroupStatus::due)
                    .containsExactly(Status.NOT_ONLINE, null);
            assertThat(group.explanation()).contains("early, by ada", "paused");
        });

        operations.resume(BILLING, "ada");
        await().until(() -> status(journal, id, "billing") == Status.DEAD_LETTERED);
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        operations.exportJsonLines(BILLING, Selection.ALL, lines, "ada");
        run(Action.DISCARD);
        assertThat(status(journal, id, "billing")).isEqualTo(Status.DISCARDED);

        operations.importJsonLines(BILLING, new ByteArrayInputStream(lines.toByteArray()), "ada");
        assertThat(journal.find(id).groups()).singleElement().satisfies(group -> {
            assertThat(group)
                    .extracting(GroupStatus::status, GroupStatus::attempt)
                    .containsExactly(Status.DEAD_LETTERED, 2);
            assertThat(group.explanation()).contains("imported by ada");
        });
    }

    @Test
    void diagnosesCountWhatASlowReplayHoldsAndNameAPause() {
        client.publish("", BILLING + ".dlq", 200, i -> Client.persistent().build(), i -> new byte[1]);
        DeadLetterJob job = operations.start(
                BILLING, Request.of(Action.REPLAY, Selection.ALL).withRate(1), "ada");
        await().until(() -> operations.job(job.id()).done() > 0 && client.depth(BILLING + ".dlq") == 0);

        long before = operations.queues().get(0).deadLetters();
        long diagnosed = journal.groups().get(0).queues().get(0).deadLetters();
        assertThat(diagnosed)
                .isGreaterThan(100)
                .isBetween(operations.queues().get(0).deadLetters(), before);

        operations.cancel(job.id(), "ada");
        pause();
        sender.send("orders", "order", "x");
        GroupReport group = journal.groups().get(0);
        assertThat(group.diagnoses()).singleElement().asString().contains("is paused by an operator");
        assertThat(group.queues().get(0).paused()).isTrue();
        assertThat(group.queues().get(0).instances()).hasSize(1);
    }

    private void pause() {
        operations.pause(BILLING, "ada");
        await().until(() -> client.consumers(BILLING) == 0);
    }

    private void run(Action action) {
        DeadLetterJob job = operations.start(BILLING, Request.of(action, Selection.ALL), "ada");
        await().until(() -> operations.job(job.id()).state() == DeadLetterJob.State.DONE);
    }
}
