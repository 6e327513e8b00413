package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.context.ConfigurableApplicationContext;

/** What the console says of queues, jobs and messages is what it knows now. */
class ConsoleStatusTest extends BrowserTest {

    @Test
    void theOverviewFollowsTheCauseAndClaimsOnlyWhatItKnows() throws IOException {
        fill(5);
        Link link = link();
        browser.driver.get(console(serve(onlooker().through(link))));
        browser.sees("5 dead letters", "IOException", "unknown\nwaiting retries");

        // The count is the same by the next look, and never 0.
        arrive("new", 5, "java.net.ConnectException");
        leave(5);
        browser.sees("1 cause among the 5", "ConnectException");

        client.connection().createChannel().basicConsume(queue, true, (tag, message) -> {}, tag -> {});
        browser.press("Pause");
        browser.press("Pause");
        browser.sees("Pause set, still consumed");
        browser.awaitNoDialog();
        browser.press(queue);
        browser.press("Waiting retries");
        browser.sees("cannot be seen from here");

        browser.press("Queues");
        browser.sees("5 dead letters");
        link.refuse();
        link.cut();
        browser.sees("The number of dead letters is unknown", "unknown\ndead letters", "Consumers unknown");
        browser.screenshot("down");
        link.restore();
        browser.sees("5 dead letters");
    }

    /** The journal is written after the fact, and a page asks it only once. */
    private static void awaitInJournal(ConfigurableApplicationContext context, EventType type) {
        await().untilAsserted(() -> assertThat(
                        context.getBean(MessageJournal.class).find("order-1").timeline())
                .extracting("type")
                .contains(type));
    }

    @Test
    void oldJobsCanBeReachedAndTheJournalAnswersAfresh() {
        ConfigurableApplicationContext context =
                serve(consumer("secondwind.journal.enabled=true", "management.endpoint.messages.access=read-only"));
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        client.publish("", queue, Client.persistent().messageId("order-1").build(), new byte[0]);
        awaitInJournal(context, EventType.DEAD_LETTERED);

        browser.driver.get(console(context) + "#/journal?from=" + Instant.now().minusSeconds(600));
        browser.sees("order-1");
        browser.type("id", " order-1 ", Keys.ENTER);
        browser.sees("Dead letter");
        run(operations, Request.of(Action.DISCARD, Selection.ALL));
        awaitInJournal(context, EventType.DISCARDED);
        browser.press("Find");
        browser.sees("Discarded");

        for (int i = 0; i < 51; i++) {
            operations.resume(queue, "grace");
        }
        browser.press("Jobs and audit");
        browser.sees("52 jobs", "(process " + ProcessHandle.current().pid() + ")");
        assertThat(browser.text()).doesNotContain("1 of 1 discarded");
        browser.press("Older");
        browser.sees("1 of 1 discarded", "Newest");
        browser.type("q", "grace", Keys.ENTER);
        browser.sees("51 jobs");
        browser.use(By.name("action"), select -> select.sendKeys("D"));
        browser.sees("No job matches");
        browser.type("q", "ada", Keys.ENTER);
        browser.sees("1 job\n", "1 of 1 discarded");
    }
}
