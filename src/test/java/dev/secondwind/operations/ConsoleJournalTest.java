package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageSender;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.rig.App;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.context.ConfigurableApplicationContext;

/** The journal's pages tell a message's true status, in plain English. */
class ConsoleJournalTest extends BrowserTest {

    private static final String BILLING = "orders.billing";

    /** Holds each search by business key back until the test lets it through. */
    static class SlowSearches implements Filter {
        final CompletableFuture<Void> released = new CompletableFuture<>();

        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            if (request.getParameter("businessKey") != null) {
                released.join();
            }
            chain.doFilter(request, response);
        }
    }

    @Test
    void aSearchShowsThatItIsWorkingAndFindsAKeyWithATrailingSpace() {
        SlowSearches searches = new SlowSearches();
        ConfigurableApplicationContext context = serve(billing().beans(searches));
        String id = context.getBean(MessageSender.class)
                .send(OutgoingMessage.of("orders", "order", "x").withBusinessKey("order-7"));
        browser.driver.get(console(context) + "#/journal");
        browser.sees("Give a message id, a business key, a topic or a time");

        try {
            browser.type("businessKey", "order-7 ", Keys.ENTER);
            browser.sees("Looking in the journal…");
        } finally {
            searches.released.complete(null);
        }

        browser.sees(id);
        assertThat(browser.text()).doesNotContain("Looking in the journal");
    }

    @Test
    void aMessageThatIsRunNowOrImportedAndAGroupThatCameLaterHaveTheirStatus() {
        ConfigurableApplicationContext context = serve(billing());
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        String id = context.getBean(MessageSender.class).send("orders", "order", "x");
        Instant clearlyLater = Instant.now().plusMillis(2_100);
        client.awaitDepth(BILLING + ".retry.1h", 1);
        browser.driver.get(console(context) + "#/journal?id=" + id);
        findShows("billing", "Waiting retry");

        operations.pause(BILLING, "ada");
        await().until(() -> client.consumers(BILLING) == 0);
        finished(operations, operations.start(BILLING, Request.of(Action.RUN_NOW, Selection.ALL), "ada"));
        findShows("billing", "Not being consumed");
        browser.sees("Retried early");

        operations.resume(BILLING, "ada");
        client.awaitDepth(BILLING + ".dlq", 1);
        ByteArrayOutputStream export = new ByteArrayOutputStream();
        operations.exportJsonLines(BILLING, Selection.ALL, export, "ada");
        finished(operations, operations.start(BILLING, Request.of(Action.DISCARD, Selection.ALL), "ada"));
        findShows("billing", "Discarded");
        operations.importJsonLines(BILLING, new ByteArrayInputStream(export.toByteArray()), "ada");
        findShows("billing", "Dead letter");

        await().until(() -> Instant.now().isAfter(clearlyLater));
        app("secondwind.journal.enabled=true", "secondwind.consumers.shipping.topic=orders")
                .listener("orders.shipping", message -> {})
                .start();
        findShows("shipping", "Subscribed after it was sent");
    }

    @Test
    void twoInstancesOnOneHostCanBeToldApart() {
        billing().start();
        ConfigurableApplicationContext context = serve(billing());
        MessageJournal journal = context.getBean(MessageJournal.class);
        List<GroupReport.Member> members =
                await().until(() -> journal.groups().get(0).queues().get(0).instances(), found -> found.size() == 2);

        browser.driver.get(console(context));
        browser.press("Diagnoses");

        assertThat(members).extracting(GroupReport.Member::instance).doesNotHaveDuplicates();
        members.forEach(one -> browser.sees("billing on %s (%s)".formatted(one.host(), one.instance())));
    }

    private App billing() {
        return app(
                        "spring.application.name=billing",
                        "secondwind.journal.enabled=true",
                        "management.endpoint.messages.access=read-only",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.defaults.delays=1h")
                .listener(BILLING, message -> {
                    throw new IllegalStateException("no luck");
                });
    }

    /** Presses Find until the group's row has the status, as events reach the journal a moment after they happen. */
    private void findShows(String group, String status) {
        By cell = By.xpath("//tr[td[1][normalize-space()='%s']]/td[3]".formatted(group));
        await().ignoreExceptions().untilAsserted(() -> {
            browser.press("Find");
            browser.sees("Where it is");
            assertThat(browser.driver.findElement(cell).getText()).isEqualTo(status);
        });
    }
}
