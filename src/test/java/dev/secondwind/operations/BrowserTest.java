package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.context.ConfigurableApplicationContext;

/** An operator with the console in a browser. */
abstract class BrowserTest extends OperatorTest {

    Browser browser;

    @BeforeEach
    final void startBrowser() throws IOException {
        browser = closeAfter(new Browser());
    }

    static ConfigurableApplicationContext serve(App app) {
        return served(app).start();
    }

    static App served(App app) {
        return app.properties(Http.OPEN).properties("spring.main.web-application-type=servlet");
    }

    static String console(ConfigurableApplicationContext context) {
        return Http.of(context, "/actuator/secondwind").base();
    }

    String queuePage() {
        return "#/dead?queue=" + queue;
    }

    /** Adds dead letters with this exception, whose ids and bodies are the prefix and a number. */
    void arrive(String prefix, int count, String exception) {
        client.publish(
                "",
                dlq,
                count,
                i -> Client.persistent()
                        .messageId(prefix + i)
                        .headers(Map.of("x-exception-stacktrace", exception + "\n\tat shop.Till.ring(Till.java:7)"))
                        .build(),
                i -> (prefix + i).getBytes(UTF_8));
    }

    /** Takes this many dead letters away, as a shovel would, and returns their ids. */
    List<String> leave(int count) {
        return client.take(dlq, count).stream()
                .map(message -> message.getProps().getMessageId())
                .toList();
    }
}
