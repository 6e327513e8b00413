package dev.secondwind.alert.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import dev.secondwind.support.Logs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.NestedExceptionUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class WebhookTest extends BrokerTest {

    private static final int STALL = 0;
    private static final int STALL_IN_BODY = 1;

    private final String secret = unique("secret");
    private final List<JsonNode> accepted = new CopyOnWriteArrayList<>();
    private final List<String> authorizations = new CopyOnWriteArrayList<>();
    private final AtomicInteger heard = new AtomicInteger();
    private volatile int answer = 204;
    private String url;

    @BeforeEach
    void startReceiver() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/" + secret, this::receive);
        server.start();
        closeAfter(() -> server.stop(0));
        url = "http://%s:%d/%s".formatted(Rabbit.HOST, server.getAddress().getPort(), secret);
        client.declare(queue);
    }

    private void receive(HttpExchange exchange) throws IOException {
        JsonNode alert = JsonMapper.shared().readTree(exchange.getRequestBody().readAllBytes());
        int status = answer;
        if (status == 204) {
            accepted.add(alert);
        }
        authorizations.add(String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")));
        if (status == STALL_IN_BODY) {
            exchange.sendResponseHeaders(200, 100);
            exchange.getResponseBody().flush();
        } else if (status != STALL) {
            exchange.sendResponseHeaders(status, -1);
            exchange.close();
        }
    }

    private App alerting(String... properties) {
        return app("secondwind.defaults.delays=none", "secondwind.webhook.url=" + url, "secondwind.webhook.gather=0s")
                .properties(properties)
                .beans((DeadLetterHandler) letter -> heard.incrementAndGet())
                .listener(queue, message -> {
                    throw new IllegalStateException("cannot use " + new String(message.getBody(), UTF_8));
                });
    }

    private void fail(int count) {
        client.publish(
                "",
                queue,
                count,
                i -> Client.persistent().messageId("id" + i).build(),
                i -> "card-4111".getBytes(UTF_8));
    }

    private long reported() {
        return accepted.stream()
                .mapToLong(alert -> alert.path("count").asLong())
                .sum();
    }

    @Test
    void aStormMakesOneAlertWithItsCountAndNoContent() {
        var context = alerting("secondwind.webhook.gather=10m", "secondwind.webhook.authorization=Bearer " + secret)
                .start();

        fail(1_000);
        await().until(() -> heard.get() == 1_000);
        assertThat(accepted).isEmpty();
        context.close();

        assertThat(accepted).singleElement().satisfies(alert -> {
            assertThat(alert.path("text").asString())
                    .isEqualTo("1000 dead letters from '%s' (exhausted) java.lang.IllegalStateException", queue);
            assertThat(alert.path("count").asInt()).isEqualTo(1_000);
            assertThat(alert.toString()).doesNotContain("4111");
        });
        assertThat(authorizations).containsExactly("Bearer " + secret);
        assertThat(client.depth(queue + ".retry.error")).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {500, STALL, STALL_IN_BODY})
    void aReceiverInTroubleHoldsUpNoOtherHandlerAndHearsOfEverythingLater(int trouble) {
        answer = trouble;
        alerting("secondwind.webhook.timeout=1s", "secondwind.webhook.interval=1s")
                .start();

        fail(150);
        await().until(() -> heard.get() == 150);
        logs.await("The webhook did not take the alert");
        answer = 204;

        await().until(() -> reported() >= 150);
        assertThat(Logs.mentioning(secret).lines()).isEmpty();
    }

    @Test
    void anAlertThatWasNeverAcceptedOutlivesTheApplication() {
        answer = 503;
        var first = alerting().start();
        fail(3);
        await().until(() -> heard.get() == 3 && !authorizations.isEmpty());
        first.close();

        answer = 204;
        alerting("secondwind.webhook.include-exception-message=true").start();

        await().until(() -> !accepted.isEmpty());
        assertThat(accepted.get(0).path("exceptionMessage").asString()).isEqualTo("cannot use card-4111");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "url=ftp://127.0.0.1/%s",
                "url=http://127.0.0.1/a b/%s",
                "url=http://me:%s@127.0.0.1/",
                "authorization=a\nb%s",
                "uri=%s"
            })
    void aBadSettingIsNamedWithoutItsValue(String setting) {
        assertThatThrownBy(alerting("secondwind.webhook." + setting.formatted(secret))::start)
                .satisfies(e -> assertThat(NestedExceptionUtils.getMostSpecificCause(e))
                        .hasMessageContaining("secondwind.webhook." + setting.substring(0, 3))
                        .hasMessageNotContaining(secret));
        assertThat(Logs.mentioning(secret).lines()).isEmpty();
    }
}
