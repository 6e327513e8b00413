package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Client;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;

/** The console acts on what it showed, while messages arrive and leave between a read and its confirmation. */
class ConsoleSnapshotTest extends BrowserTest {

    @Test
    void discardAndReplayTakeOnlyWhatWasListed() throws IOException {
        fill(5);
        browser.driver.get(console(serve(onlooker())) + queuePage());
        browser.press("Discard 5…");
        leave(5);
        arrive("second", 5, "java.io.IOException");
        browser.press("Discard 5 messages");
        browser.sees("0 discarded", "5 had already left", "second4");

        browser.press("Replay 5…");
        List<String> left = leave(2);
        arrive("third", 3, "java.io.IOException");
        browser.press("Replay");
        browser.sees("3 replayed", "2 had already left", "third2");
        assertThat(drain(queue)).hasSize(3).allMatch(id -> id.startsWith("second") && !left.contains(id));

        arrive("fourth", 1, "java.io.IOException");
        browser.sees("The queue has changed since");
        browser.screenshot("changed");
        browser.press("third0");
        browser.press("← " + queue);
        browser.sees("3 dead letters", "The queue has changed since");
        browser.press("Read again");
        browser.sees("4 dead letters", "fourth0");
        assertThat(browser.text()).doesNotContain("has changed");

        // The message's own page, and then the list that the browser goes back to.
        browser.press("fourth0");
        browser.press("Discard…");
        browser.press("Discard 1 message");
        browser.sees("1 of 1 discarded");
        assertThat(browser.driver.findElement(By.cssSelector("main .heading")).getText())
                .contains("Discarded")
                .doesNotContain("Dead letter", "Replay");
        browser.driver.navigate().back();
        browser.sees("3 dead letters");
        assertThat(browser.errors()).isEmpty();

        browser.driver.get(
                browser.driver.getCurrentUrl().replaceFirst("snapshot=[^&]+", "snapshot=" + UUID.randomUUID()));
        browser.sees("The earlier reading is no longer kept", "3 dead letters");
    }

    @Test
    void parkAndRunNowTakeOnlyWhatWasListed() {
        String console = console(serve(consumer("secondwind.defaults.delays=1h")));
        String delayQueue = queue + ".retry.1h";
        send("early", 3);
        client.awaitDepth(delayQueue, 3);
        browser.driver.get(console + "#/retries?queue=" + queue);

        browser.press("Park 3…");
        client.take(delayQueue);
        send("late", 2);
        client.awaitDepth(delayQueue, 4);
        browser.press("Park");
        browser.sees("2 parked", "1 had already left", "late1");
        assertThat(drain(dlq)).hasSize(2).allMatch(id -> id.startsWith("early"));

        browser.press("Run now 2…");
        send("last", 1);
        client.awaitDepth(delayQueue, 3);
        listener.broken = false;
        browser.press("Run now");
        browser.sees("2 of 2 run", "last0");
        await().untilAsserted(() -> assertThat(listener.calls)
                .filteredOn(call -> call.endsWith("#2"))
                .containsExactlyInAnyOrder("late0#2", "late1#2"));
    }

    @Test
    void whatIsDiscardedIsWhatWasExported() throws IOException {
        fill(53);
        browser.driver.get(console(serve(onlooker())) + queuePage());
        browser.press("Next page");
        browser.tick("m50", "m51", "m52");
        browser.press("Discard 3 selected…");
        browser.press("Dry run");
        browser.sees("3 would be discarded");
        browser.press("Export 3 selected…");
        browser.press("Save JSON Lines");
        Path ticked = browser.download(queue + ".jsonl");
        assertThat(Files.readAllLines(ticked)).hasSize(3);
        browser.awaitNoDialog();
        browser.screenshot("ticked");
        browser.press("Discard 3 selected…");
        browser.press("Discard 3 messages");
        // The last page is empty now, so the first is shown.
        browser.sees("3 of 3 discarded", "50 dead letters", "m49");

        browser.press("Export 50…");
        browser.press("Save CSV");
        browser.awaitNoDialog();
        importFile(browser.download(queue + ".csv"));
        browser.sees("A CSV export cannot be imported");
        browser.press("Cancel");
        importFile(ticked);
        browser.sees("3 of 3 imported", "53 dead letters");
        importFile(ticked);
        browser.sees("Skipped 3 already there");

        browser.press("Discard 53…");
        browser.sees("Your last export is of another reading");
        browser.press("Cancel");
        Files.delete(ticked);
        arrive("before", 7, "java.io.IOException");
        browser.press("Export 53…");
        leave(1);
        browser.press("Save JSON Lines");
        assertThat(Files.readAllLines(browser.download(queue + ".jsonl"))).hasSize(52);
        browser.sees("52 exported, 1 had already left");
        browser.awaitNoDialog();
        arrive("after", 12, "java.io.IOException");
        browser.press("Discard 53…");
        assertThat(browser.text()).contains("deleted for good").doesNotContain("Your last export");
        browser.press("Discard 53 messages");
        browser.sees("52 discarded", "19 dead letters");
        assertThat(drain(dlq)).hasSize(19).noneMatch(id -> id.startsWith("m"));
    }

    private void importFile(Path file) {
        browser.press("Import…");
        browser.use(By.name("file"), input -> input.sendKeys(file.toString()));
        browser.press("Import");
    }

    private void send(String prefix, int count) {
        client.publish(
                "",
                queue,
                count,
                i -> Client.persistent().messageId(prefix + i).build(),
                i -> (prefix + i).getBytes(UTF_8));
    }
}
