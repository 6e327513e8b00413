package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** The console behind a load balancer that sends its requests to two instances in turn. */
class ConsoleInstancesTest extends BrowserTest {

    /** The instances share no HTTP session, so the token is in a cookie. */
    @EnableWebSecurity
    @Configuration(proxyBeanMethods = false)
    static class TokenInACookie {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.csrf(csrf -> csrf.spa()).build();
        }
    }

    @Test
    void oneReadingServesEveryStepOnEitherInstance() throws IOException {
        fill(60);
        LoadBalancer balancer = closeAfter(new LoadBalancer(Stream.generate(() -> serve(onlooker()
                        .properties("secondwind.dead-letters.unlimited=" + queue)
                        .classes(TokenInACookie.class)))
                .limit(2)
                .map(instance -> Http.of(instance, "").base())
                .toList()));
        browser.driver.get(balancer.address() + "/actuator/secondwind" + queuePage());
        browser.sees("60 dead letters");
        arrive("new", 4, "java.io.IOException");
        browser.sees("The queue has changed since");

        browser.press("Next page");
        browser.sees("60 dead letters", "m59");
        browser.press("m59");
        browser.sees("Stack trace");
        browser.press("← " + queue);
        browser.sees("60 dead letters", "m59");
        browser.type("q", "new1", Keys.ENTER);
        browser.sees("Nothing matches this search");
        browser.press("Show all");
        browser.press("Export 60…");
        browser.press("Save JSON Lines");
        assertThat(Files.readAllLines(browser.download(queue + ".jsonl"))).hasSize(60);
        browser.awaitNoDialog();

        browser.press("Replay 60…");
        browser.type("canary", "");
        browser.type("rate", "2", Keys.ENTER);
        browser.sees("of 60 replayed");
        browser.press("Jobs and audit");
        browser.sees("Running", "of 60 replayed");
        // A button that was rebuilt since it was pressed down would lose the click, and be stale here.
        WebElement cancel = browser.driver.findElement(By.xpath("//button[.='Cancel job']"));
        String before = browser.text();
        await().until(() -> !browser.text().equals(before));
        cancel.click();
        browser.sees("Cancelled by");
        int replayed = drain(queue).size();
        browser.sees(replayed + " of 60 replayed");

        browser.press(queue);
        int rest = 64 - replayed;
        browser.press("Discard " + rest + "…");
        leave(1);
        arrive("unseen", 2, "java.io.IOException");
        browser.press("Discard " + rest + " messages");
        browser.sees((rest - 1) + " discarded", "1 had already left", "unseen1");
        assertThat(drain(dlq)).containsExactlyInAnyOrder("unseen0", "unseen1");
    }
}
