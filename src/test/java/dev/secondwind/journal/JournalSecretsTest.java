package dev.secondwind.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageSender;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JournalSecretsTest extends JournalSupport {

    private static final Search ALL = new Search(null, "orders", null, null, 50, null);

    @Test
    void noAnswerShowsASecretThatAnExceptionOrAKeyQuotes() {
        var context = journaled(
                        "billing",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.defaults.delays=0s",
                        "secondwind.dead-letters.secrets=iban")
                .listener("orders.billing", message -> {
                    throw new IllegalStateException("password=hunter2 and iban=DE0012 were refused for order 1204");
                })
                .start();
        MessageJournal journal = journal(context);
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        String id = context.getBean(MessageSender.class)
                .send(OutgoingMessage.of("orders", "order", "x").withBusinessKey("order=1204 token=t0p"));
        await().until(() -> status(journal, id, "billing") == Status.DEAD_LETTERED);
        ByteArrayOutputStream csv = new ByteArrayOutputStream();
        operations.exportCsv("orders.billing", Selection.ALL, csv);

        assertThat(List.of(
                        journal.find(id).toString(),
                        operations
                                .search("orders.billing", Selection.ALL, 9, null)
                                .toString(),
                        operations.message("orders.billing", id).toString(),
                        csv.toString(UTF_8)))
                .allSatisfy(answer -> assertThat(answer)
                        .contains("password=****** and iban=****** were refused for order 1204")
                        .doesNotContain("hunter2", "DE0012", "t0p"));
        assertThat(journal.search(ALL).messages().get(0).businessKey()).isEqualTo("order=1204 token=******");
        for (String guess : List.of("order=1204 token=t0p", "order=1204 token=wrong", "order=1204 token=******")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> journal.search(Search.byBusinessKey(guess)))
                    .withMessageContaining("masked");
        }
    }

    @Test
    void aKeyFromASecretFieldIsNeitherShownNorFoundAlsoIfItWasStoredBefore() {
        var before = keyedByIban().start();
        publish("old", "DE0012");
        await().until(
                        () -> journal(before)
                                .search(Search.byBusinessKey("DE0012"))
                                .messages(),
                        found -> found.size() == 1);
        before.close();

        MessageJournal journal =
                journal(keyedByIban("secondwind.dead-letters.secrets=iban").start());
        publish("new", "DE0034");
        await().until(() -> status(journal, "new", "billing") == Status.CONSUMED);

        assertThat(journal.search(new Search(null, null, Instant.EPOCH, null, 50, null))
                        .messages())
                .extracting(found -> found.id() + " " + found.businessKey())
                .containsExactly("old ******", "new ******");
        assertThat(journal.find("old").toString()).doesNotContain("DE0012");
        assertThat(List.of("DE0012", "DE0034"))
                .allMatch(key ->
                        journal.search(Search.byBusinessKey(key)).messages().isEmpty());
        assertThat(journal(journaled("support").start()).find("new").message().businessKey())
                .isEqualTo("******");
    }

    private App keyedByIban(String... properties) {
        return journaled("billing", properties)
                .properties("secondwind.consumers.billing.topic=orders", "secondwind.defaults.business-key=iban")
                .listener("orders.billing", message -> {});
    }

    private void publish(String id, String iban) {
        client.publish(
                "orders",
                "order",
                Client.persistent().messageId(id).headers(Map.of("iban", iban)).build(),
                new byte[1]);
    }
}
