package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

class ConsoleKeysTest extends BrowserTest {

    @Test
    void anOperatorFindsAHeldKeyFromTheOverviewAndReleasesIt() throws IOException {
        Accounts accounts = new Accounts();
        String markup = "<b>ann</b>";
        client.declare(queue);
        var active = app(
                        Accounts.ORDERED,
                        Accounts.HOLD,
                        "secondwind.defaults.delays=none",
                        "secondwind.journal.enabled=true")
                .listener(queue, accounts)
                .start();
        Accounts.send(client, queue, markup + "-0", markup + "-1", "bob-0", "bob-1", "bob-2");
        browser.driver.get(console(
                serve(onlooker("secondwind.journal.enabled=true", "management.endpoint.messages.access=read-only"))));

        browser.sees("2\nblocked keys");
        browser.use(By.partialLinkText("blocked keys"), link -> link.sendKeys(Keys.ENTER));
        browser.sees("2 blocked keys, with 3 waiting messages", "Held", "for bob-0", markup, "password=******");
        browser.screenshot("blocked-keys");
        browser.type("q", "ANN", Keys.ENTER);
        await().until(() -> browser.text().contains(markup) && !browser.text().contains("bob"));
        browser.press("Release " + markup);
        browser.sees("It goes on without the dead letter " + markup + "-0");
        browser.press("Release");
        browser.sees("No blocked key matches this search");
        await().untilAsserted(() -> assertThat(accounts.handled).containsExactly(markup + "-1"));

        browser.press("Jobs and audit");
        browser.sees("Release key '" + markup + "'", "Done");
        browser.press("Find a message");
        browser.type("id", "bob-2", Keys.ENTER);
        browser.sees("Waiting behind its key", "an earlier message with the same key");

        active.close();
        browser.press("Queues");
        browser.sees("unknown\nblocked keys");
        browser.press(queue);
        browser.press("Blocked keys");
        browser.sees("The blocked keys are unknown", "No active instance answered");
        assertThat(browser.errors()).isEmpty();
    }
}
