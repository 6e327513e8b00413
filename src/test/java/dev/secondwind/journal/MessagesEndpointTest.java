package dev.secondwind.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.MessageSender;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.actuate.MessagesEndpoint;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.rig.Unchecked;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ApplicationContext;
import org.springframework.http.client.ReactorResourceFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class MessagesEndpointTest extends JournalSupport {

    private final HttpClient http = HttpClient.newHttpClient();

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "reactive"})
    void itAnswersAndNamesWhatIsWrongWithAQuestion(String stack) {
        var context = web(
                stack,
                "management.endpoint.messages.access=read-only",
                "spring.jackson.property-naming-strategy=SNAKE_CASE",
                "secondwind.consumers.billing.topic=orders");
        context.getBean(MessageSender.class)
                .send(OutgoingMessage.of("orders", "order", "x").withId("a.b").withBusinessKey("A 1"));

        JsonNode trace = json(context, "/a.b", 200);
        assertThat(trace.at("/message/bornApplication").asString()).isEqualTo("shop");
        assertThat(Instant.parse(trace.at("/timeline/0/at").asString())).isBefore(Instant.now());
        assertThat(trace.at("/groups/0/status").asString()).isEqualTo("NOT_ONLINE");
        assertThat(json(context, "?id=a.b", 200).at("/id").asString()).isEqualTo("a.b");
        assertThat(json(context, "/nothing", 404).at("/explanation").asString()).contains("never sent");
        assertThat(json(context, "?businessKey=A%201", 200).at("/messages/0/id").asString())
                .isEqualTo("a.b");
        assertThat(json(context, "?topic=orders&from=2020-01-01T00:00:00+01:00&size=1", 200)
                        .at("/messages"))
                .hasSize(1);
        assertThat(json(context, "?id=%09a.b%0A", 200).at("/id").asString()).isEqualTo("a.b");
        assertThat(List.of(
                        "?businessKey=A%201%20",
                        "?businessKey=%C2%A0A%201",
                        "?topic=orders%20",
                        "?from=2020-01-01T00:00:00Z",
                        "?to=2999-01-01T00:00:00Z"))
                .allSatisfy(question ->
                        assertThat(json(context, question, 200).at("/messages")).hasSize(1));
        assertThat(json(context, "?to=2020-01-01T00:00:00Z", 200).at("/messages"))
                .isEmpty();
        context.getBean(OperatorEvents.class).discarded("orders.billing", "a.b", "ada with token=t0p");
        assertThat(json(context, "/a.b", 200).toString())
                .contains("DISCARDED", "token=******")
                .doesNotContain("t0p");
        await().until(() ->
                json(context, "", 200).at("/groups/0/queues/0/backlog").asInt() == 1);
        assertThat(json(context, "?group=billing", 200).at("/groups")).hasSize(1);
        assertThat(json(context, "?group=other", 404).at("/error").asString()).contains("group");

        Map.of(
                        "/" + "x".repeat(256),
                        "id must",
                        "?id=%20",
                        "id must",
                        "?id=a%0Ab",
                        "id must",
                        "?topic=orders&from=yesterday",
                        "from must",
                        "?topic=orders&to=2027-01-01",
                        "to must",
                        "?topic=orders&from=2027-01-02T00:00:00Z&to=2027-01-01T00:00:00Z",
                        "from must be before to",
                        "?topic=orders&size=1001",
                        "size must",
                        "?topic=orders&size=ten",
                        "size must",
                        "?topic=orders&page=2",
                        "page must",
                        "?size=5",
                        "businessKey or topic")
                .forEach((question, error) -> assertThat(
                                json(context, question, 400).at("/error").asString())
                        .startsWith(error));
    }

    @Test
    void exposingEverythingDoesNotOpenIt() {
        var context = web("servlet");

        assertThat(get(context, "").statusCode()).isEqualTo(404);
        assertThat(context.getBeansOfType(MessagesEndpoint.class)).isEmpty();
    }

    private ApplicationContext web(String stack, String... properties) {
        // Netty's threads are global by default, and any other application that closes would take the server with it.
        ReactorResourceFactory ownThreads = new ReactorResourceFactory();
        ownThreads.setUseGlobalResources(false);
        return journaled("shop", properties)
                .beans(ownThreads)
                .properties(
                        "spring.main.web-application-type=" + stack,
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "server.shutdown=immediate",
                        "management.endpoints.web.exposure.include=*")
                .start();
    }

    private JsonNode json(ApplicationContext context, String question, int status) {
        HttpResponse<String> response = get(context, question);
        assertThat(response.statusCode())
                .as(question + " gave " + response.body())
                .isEqualTo(status);
        return JsonMapper.shared().readTree(response.body());
    }

    private HttpResponse<String> get(ApplicationContext context, String question) {
        URI uri = URI.create("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port")
                + "/actuator/messages" + question);
        return Unchecked.get(
                () -> http.send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString()));
    }
}
