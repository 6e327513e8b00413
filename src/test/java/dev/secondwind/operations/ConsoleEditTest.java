package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.rig.Client;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.WebElement;
import org.springframework.context.ConfigurableApplicationContext;

/** Editing a message in the console. */
class ConsoleEditTest extends BrowserTest {

    private static final String BODY = "{\r\n\"currency\":\"XXX\",\n\"password\":\"hunter2\"\r\n}\r\n";

    @Test
    void anEditIsCheckedInItsDialogAndChangesOnlyWhatWasTyped() throws IOException {
        fill(100);
        client.publish(
                "",
                dlq,
                Client.persistent()
                        .messageId("order")
                        .contentType("application/json")
                        .build(),
                BODY.getBytes(UTF_8));
        ConfigurableApplicationContext context = serve(onlooker());
        browser.driver.get(console(context) + "#/message?id=order&queue=" + queue);
        browser.press("Edit and replay…");

        replace("\"XXX\"", "\"EUR");
        assertRefused("not valid JSON");
        browser.screenshot("edit");
        replace("\"EUR", "\"EUR\"");
        replace("password", "pin");
        assertRefused("renamed");
        browser.press("Cancel");
        browser.awaitNoDialog();
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        assertThat(operations.jobs()).allMatch(DeadLetterJob::dryRun);

        // A good edit that is cancelled while its check waits behind another job is not sent either.
        DeadLetterJob slow = operations.start(
                queue, Request.of(Action.DISCARD, Selection.containing("luck")).withRate(1), "grace");
        browser.press("Edit and replay…");
        replace("pin", "password");
        replace("EUR", "GBP");
        browser.press("Replay edited");
        browser.sees("Checking the edit… Waiting for another job");
        browser.press("Cancel");
        browser.awaitNoDialog();
        operations.cancel(slow.id(), "grace");
        await().until(() ->
                operations.jobs().stream().allMatch(job -> job.state().isOver()));

        browser.press("Edit and replay…");
        replace("GBP", "EUR");
        browser.press("Replay edited");
        browser.sees("1 of 1 replayed", "Replayed");
        assertThat(Client.text(client.take(queue))).isEqualTo(BODY.replace("XXX", "EUR"));
    }

    /** Selects the text and types over it. */
    private void replace(String text, String typed) {
        WebElement body = browser.driver.findElement(By.name("body"));
        int at = body.getDomProperty("value").indexOf(text);
        assertThat(at).as(text).isNotNegative();
        browser.driver.executeScript(
                "arguments[0].focus(); arguments[0].setSelectionRange(arguments[1], arguments[2])",
                body,
                at,
                at + text.length());
        body.sendKeys(typed);
    }

    private void assertRefused(String reason) {
        browser.press("Replay edited");
        browser.use(
                By.cssSelector("dialog [role=alert]"),
                alert -> assertThat(alert.getText()).contains(reason));
    }
}
