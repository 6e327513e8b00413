package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.security.config.Customizer.withDefaults;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.net.ConnectException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** The console in a real browser, by keyboard, behind a context path and with CSRF protection on. */
class ConsoleTest extends BrowserTest {

    private static final String MARKUP = "<img src=x onerror=\"document.title='run'\">";

    @EnableWebSecurity
    @Configuration(proxyBeanMethods = false)
    static class CsrfOnly {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.csrf(withDefaults()).build();
        }
    }

    static class Billing {
        final Set<String> paid = ConcurrentHashMap.newKeySet();
        volatile boolean gatewayDown = true;

        @RabbitListener(queues = "orders.billing")
        void on(Message order) throws ConnectException {
            String body = new String(order.getBody(), UTF_8);
            if (body.contains("XXX")) {
                throw new IllegalArgumentException("Unknown currency " + MARKUP);
            } else if (body.contains("null")) {
                throw new NullPointerException("The customer has no address");
            } else if (gatewayDown) {
                throw new ConnectException("The payment gateway refused the connection");
            }
            paid.add(order.getMessageProperties().getMessageId());
        }
    }

    private static byte[] order(int i) {
        return "{\"order\":%d,\"currency\":\"%s\",\"address\":%s,\"cardToken\":\"tok_hidden\",\"note\":\"%s\"}"
                .formatted(
                        i,
                        i % 20 == 0 ? "XXX" : "EUR",
                        i % 10 == 1 ? "null" : "\"1 Quay Street\"",
                        MARKUP.replace("\"", ""))
                .getBytes(UTF_8);
    }

    @Test
    void thePersonOnCallFindsThreeCausesFixesOneTriesTenAndReplaysTheRest() throws IOException {

        Billing billing = new Billing();
        ConfigurableApplicationContext shop = served(app())
                .properties(
                        "server.servlet.context-path=/shop",
                        "spring.application.name=shop",
                        "secondwind.journal.enabled=true",
                        "management.endpoint.messages.access=read-only",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.consumers.billing.delays=100ms")
                .classes(CsrfOnly.class)
                .beans(billing)
                .start();
        client.publish(
                "orders",
                "order.placed",
                1_000,
                i -> Client.persistent().messageId("order-" + i).build(),
                ConsoleTest::order);
        client.awaitDepth("orders.billing.dlq", 1_000);

        browser.driver.get(Http.of(shop, "/shop/actuator/secondwind").base());
        browser.sees(
                "1,000 dead letters",
                "3 causes",
                "ConnectException",
                "NullPointerException",
                "IllegalArgumentException");
        browser.screenshot("overview");

        // Too early: the ten that go first fail again, and the rest are spared.
        browser.press("ConnectException");
        browser.press("Replay 850…");
        browser.screenshot("replay");
        browser.press("Replay");
        browser.sees("Stopped after the trial", "10 of 850 replayed", "A canary failed again");

        billing.gatewayDown = false;
        await().until(() ->
                shop.getBean(DeadLetterOperations.class).queues().get(0).deadLetters() == 1_000);
        browser.driver.navigate().refresh();
        browser.press("Replay 850…");
        browser.type("rate", "400", Keys.ENTER);
        browser.sees("850 of 850 replayed", "Nothing matches this search");
        await().until(() -> billing.paid.size() == 850);

        browser.press("Show all");
        browser.sees("150 dead letters", "Unknown currency " + MARKUP);
        browser.screenshot("queue");
        browser.press("Discard: Those with NullPointerException");
        browser.sees("Discard 100 dead letters?");
        browser.driver.switchTo().activeElement().sendKeys(Keys.ENTER);
        browser.awaitNoDialog();
        assertThat(shop.getBean(DeadLetterOperations.class).jobs())
                .as("Enter alone destroys nothing")
                .hasSize(2);
        browser.press("Discard: Those with NullPointerException");
        browser.press("Discard 100 messages");
        browser.sees("100 of 100 discarded", "Replay 50…");

        browser.type("q", "\"order\": 980", Keys.ENTER);
        browser.sees("Replay 1…");
        assertThat(browser.driver.findElement(By.cssSelector(".match")).getText())
                .contains("body", "980");
        browser.screenshot("search");
        browser.press("order-980");
        browser.press("Dark theme");
        browser.sees("\"cardToken\": \"******\"", "Billing.on", "Unknown currency " + MARKUP);
        browser.screenshot("message");
        assertThat(browser.driver.getPageSource()).doesNotContain("tok_hidden");
        assertThat(browser.driver.findElements(By.cssSelector("main img"))).isEmpty();
        browser.press("Edit and replay…");
        browser.type("body", "{\"order\":980,\"currency\":\"EUR\"}");
        browser.press("Replay edited");
        await().until(() -> billing.paid.contains("order-980"));

        browser.press("Queues");
        browser.press("Pause");
        browser.sees("Pause orders.billing?");
        browser.press("Pause");
        browser.sees("Paused");
        browser.press("Jobs and audit");
        browser.sees(
                "anonymous at 127.0.0.1",
                "group ConnectException (ConsoleTest.java:",
                "ids order-980",
                "1 of 1 replayed");
        browser.screenshot("jobs");
        browser.press("Original");
        browser.sees("\"currency\": \"XXX\"");

        browser.press("Find a message");
        browser.type("id", "order-980 ", Keys.ENTER);
        browser.sees("Dead letter", "Replayed", "Consumed");
        browser.screenshot("journal");
        browser.press("Diagnoses");
        browser.sees("billing on orders");
        browser.screenshot("diagnoses");

        management.setPolicy(vhost, "short", "\\.dlq$", Map.of("max-length", 40, "overflow", "drop-head"));
        browser.press("Queues");
        browser.sees("from 'orders.billing.dlq' because of a length limit", "rabbitmqctl set_policy -p " + vhost);
        browser.screenshot("deleted");

        browser.press("Light theme");
        browser.resize(360, 1100);
        browser.sees("1 cause");
        fitsAPhone("overview", "orders.billing", "Replay 40…");
        fitsAPhone("queue", "Jobs and audit", "Original");
        fitsAPhone("jobs", "Original", "Stack trace");
        fitsAPhone("message", "Queues", "in the queue");
        assertThat(browser.errors()).isEmpty();
    }

    /** Checks the page that is open, and goes on to the next. */
    private void fitsAPhone(String name, String link, String onTheNextPage) throws IOException {
        browser.screenshot("phone-" + name);
        assertThat(browser.driver.findElement(By.tagName("header")).getSize().height)
                .isLessThan(80);
        assertThat(browser.driver.executeScript("return document.documentElement.scrollWidth"))
                .as(name)
                .isEqualTo(360L);
        browser.press(link);
        browser.sees(onTheNextPage);
    }
}
