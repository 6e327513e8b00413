package dev.secondwind.alert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import com.sun.net.httpserver.HttpServer;
import dev.secondwind.broker.Broker;
import dev.secondwind.broker.Brokers;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.PolicyExemption;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Dead-letter queues under broker policies. */
class SafetyNetTest extends FailureTest {

    private static final String NO_RETRIES = "secondwind.defaults.delays=none";

    @ParameterizedTest
    @ValueSource(ints = {10, 128_300, 130_900})
    void aDeadLetterThatLookingEvictsComesBackTheSameAndRaisesNoAlert(int headerBytes) {
        management.setPolicy(vhost, "all", ".*", Map.of("delivery-limit", 4));
        var context = listen(Calls.failing(), NO_RETRIES);
        publish(Client.persistent().userId(Rabbit.USER).headers(Map.of("big", "x".repeat(headerBytes))), "m");
        awaitAlert(1);

        List<StoredMessage> looks = lookUntilPutBack(context, queue, dlq, 2);

        assertThat(looks).extracting(SafetyNetTest::identity).containsOnly(identity(looks.get(0)));
        assertThat(looks.get(looks.size() - 1).raw().properties().getUserId()).isEqualTo(Rabbit.USER);
        assertAllAcked(context, errorQueue);
        client.awaitDepth(dlq, 1);
        assertThat(alerts).hasSize(1);
    }

    @Test
    void soDoesOneThatTheBrokerParkedInASharedQueue() {
        management.setPolicy(vhost, "all", ".*", Map.of("delivery-limit", 4));
        String group = queue + ".billing";
        var context = retrying(
                        "secondwind.consumers.billing.topic=" + queue,
                        "secondwind.defaults.dead-letter-queue=<group>.dlq",
                        "spring.rabbitmq.listener.simple.auto-startup=false")
                .listener(group, Calls.succeeding())
                .start();
        client.publish(queue, "key", Client.persistent().expiration("1").build(), new byte[1]);
        awaitAlert(1);

        List<StoredMessage> looks = lookUntilPutBack(context, group, "billing.dlq", 3);

        assertThat(looks).extracting(SafetyNetTest::identity).containsOnly(identity(looks.get(0)));
        assertThat(looks).extracting(StoredMessage::reason).containsOnly("broker:expired");
        assertThat(looks).extracting(StoredMessage::owner).containsOnly(group);
        assertThat(alerts).hasSize(1);
    }

    @Test
    void anEvictedLetterWaitsForAnInstanceAndOutlastsAnyNumberOfCrashes() {
        management.setPolicy(vhost, "all", ".*", Map.of("delivery-limit", 4));
        String saved = errorQueue.replace("error", "saved");
        var first = listen(Calls.failing(), NO_RETRIES);
        client.publish(queue, "m");
        awaitAlert(1);
        assertThat(client.exists(saved)).isFalse();
        StoredMessage before = lookUntilPutBack(first, queue, dlq, 1).get(0);
        await().until(() -> client.exists(saved));
        assertAllAcked(first, errorQueue);

        await().until(() -> look(dlq) == null && client.depth(errorQueue) == 1);
        await().until(() -> look(errorQueue) == null && client.depth(saved) == 1);
        client.lookAt(saved, 1, 10);
        listen(Calls.succeeding());

        assertThat(identity(await().until(() -> look(dlq), letter -> letter != null)))
                .isEqualTo(identity(before));
        assertThat(alerts).hasSize(1);
    }

    @Test
    void underALengthLimitEveryMessageIsParkedOrHeldAndHealthSaysWhy() {
        management.setPolicy(vhost, "all", ".*", Map.of("max-length", 100));
        client.declare(queue, Map.of("x-overflow", "reject-publish"));
        var context = retrying(NO_RETRIES).listener(queue, Calls.failing()).start();

        for (int sent = 0; sent < 300; sent += 20) {
            await().until(() -> client.depth(queue) <= 80);
            client.publish("", queue, 20, i -> Client.persistent().build(), i -> new byte[1]);
        }

        await().until(() -> health(context).getStatus().equals(Status.DOWN));
        assertThat(health(context).getDetails()).containsKey(dlq);
        assertThat(String.valueOf(health(context).getDetails().get(dlq))).contains("full");
        management.deletePolicy(vhost, "all");
        client.awaitDepth(dlq, 300);
    }

    @ParameterizedTest
    @ValueSource(strings = {"expired", "maxlen"})
    void aDeletionThatAPolicyOrdersIsObeyedAndReportedOnEveryInstance(String reason) throws IOException {
        management.setPolicy(
                vhost,
                "letters",
                "dlq$",
                reason.equals("expired")
                        ? Map.of("message-ttl", 300)
                        : Map.of("max-length", 2, "overflow", "drop-head"));
        List<JsonNode> posted = new CopyOnWriteArrayList<>();
        var context = listen(
                Calls.failing(),
                NO_RETRIES,
                "secondwind.webhook.gather=0s",
                "secondwind.webhook.interval=1s",
                webhook(posted));
        int deleted = reason.equals("expired") ? 5 : 3;

        client.publish("", queue, 5, i -> Client.persistent().build(), i -> "secret".getBytes(UTF_8));

        String command = PolicyExemption.command(vhost, dlq);
        assertThat(logs.await("The broker deleted", command).level()).hasToString("ERROR");
        await().until(() -> evicted(context, queue, reason) == deleted);
        await().until(() -> posted.stream()
                        .filter(alert -> alert.path("reason").asString().equals("deleted:" + reason))
                        .filter(alert -> alert.path("text").asString().contains(command))
                        .mapToInt(alert -> alert.path("count").asInt())
                        .sum()
                == deleted);
        assertThat(client.depth(dlq)).isEqualTo(5 - deleted);
        awaitAlert(5);
        assertThat(alerts).extracting(alert -> alert.reason()).hasSize(5).containsOnly("exhausted");

        var later = app().start();
        await().untilAsserted(() -> assertThat(later.getBean(Evictions.class).totals(broker(later), dlq))
                .extracting(total -> total.reason() + total.count())
                .containsExactly(reason + deleted));
    }

    @Test
    void theCommandExemptsOurQueuesAndNoOther() throws Exception {
        management.setPolicy(vhost, "all", ".*", Map.of("message-ttl", 60_000));
        String odd = "it's (dead) $letters";
        listen(Calls.failing());
        client.declare(odd);

        run(PolicyExemption.command(vhost, dlq));
        run(PolicyExemption.command(vhost, odd));
        assertThat(Path.of("docs/broker-policies.md")).content().contains(PolicyExemption.command("/", dlq));

        await().untilAsserted(() -> assertThat(Stream.of(queue, dlq, errorQueue, queue + ".retry.100ms", odd)
                        .map(name ->
                                management.queue(vhost, name).path("policy").asString("")))
                .containsExactly("all", "secondwind", "secondwind", "secondwind", "secondwind-" + odd));
    }

    @Test
    void anOperatorPolicyGivesWayToAnother() throws Exception {
        management.put(
                Map.of("pattern", ".*", "apply-to", "queues", "definition", Map.of("message-ttl", 60_000)),
                "operator-policies",
                vhost,
                "all");
        listen(Calls.failing());

        run(PolicyExemption.command(vhost, dlq)
                .replace("set_policy", "set_operator_policy")
                .replace("\"overflow\":\"reject-publish\"", "\"max-length\":2147483647"));

        await().untilAsserted(() -> assertThat(management.queue(vhost, dlq).path("effective_policy_definition"))
                .hasToString("{\"max-length\":2147483647}"));
    }

    @Test
    void anAdoptedQueuesOwnLimitsAreNamedAtStartUpWithAWayToHearOfDeletions() {
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-message-ttl", 200, "x-max-length", 7));

        var context = listen(Calls.failing());

        logs.await("was declared with x-message-ttl=200 and x-max-length=7");
        assertThat(context.getBean(Evictions.class).warning(broker(context), dlq))
                .hasValueSatisfying(warning -> assertThat(warning).contains("x-message-ttl=200"));

        followTheAdvice();
        client.publish(queue, "m");
        await().until(() -> evicted(context, queue, "expired") == 1);
    }

    @Test
    void aQueueOfFormat1GainsTheNetByThePolicyThatTheLogNames() {
        client.declare(dlq, Arguments.keeping());
        client.declare(errorQueue, Arguments.keeping());
        management.put(
                Map.of("pattern", ".*", "apply-to", "queues", "definition", Map.of("delivery-limit", 4)),
                "operator-policies",
                vhost,
                "all");
        var context = listen(Calls.failing(), NO_RETRIES);
        followTheAdvice();
        client.publish(queue, "m");
        awaitAlert(1);

        List<StoredMessage> looks = lookUntilPutBack(context, queue, dlq, 1);

        assertThat(looks).extracting(SafetyNetTest::identity).containsOnly(identity(looks.get(0)));
    }

    @Test
    void orByBeingReplacedWhileItsLettersWaitElsewhere() throws IOException {
        client.declare(dlq, Arguments.keeping());
        client.declare(errorQueue, Arguments.keeping());
        client.declare("spare");
        var old = listen(Calls.failing(), NO_RETRIES);
        client.publish(queue, "m");
        awaitAlert(1);
        StoredMessage before = await().until(() -> look(dlq), letter -> letter != null);
        old.close();

        replay(dlq, "spare", 1);
        client.delete(dlq);
        client.delete(errorQueue);
        var context = listen(Calls.failing(), NO_RETRIES);
        replay("spare", dlq, 1);

        assertThat(broker(context).topology().describe(dlq, Map.of()))
                .matches(declared -> Arguments.hasSafetyNet(declared.getArguments()));
        assertThat(Arguments.hasSafetyNet(Arguments.keeping())).isFalse();
        assertThat(identity(await().until(() -> look(dlq), letter -> letter != null)))
                .isEqualTo(identity(before));
    }

    private void followTheAdvice() {
        String advice = logs.await("has no dead-letter route").message();
        management.put(
                Map.of(
                        "pattern",
                        "dlq$",
                        "definition",
                        JsonMapper.shared().readTree(advice.substring(advice.indexOf('{')))),
                "policies",
                vhost,
                "net");
        await().until(() ->
                management.queue(vhost, dlq).path("policy").asString("").equals("net"));
    }

    private List<StoredMessage> lookUntilPutBack(ApplicationContext context, String consumed, String name, int times) {
        List<StoredMessage> looks = new ArrayList<>();
        await().until(() -> {
            boolean enough = evicted(context, consumed, "delivery_limit") >= times;
            StoredMessage letter = look(name);
            return letter != null && looks.add(letter) && enough;
        });
        return looks;
    }

    private @Nullable StoredMessage look(String name) {
        GetResponse message = client.<@Nullable GetResponse>call(channel -> channel.basicGet(name, false));
        return message == null ? null : new StoredMessage(new RawMessage(message.getProps(), message.getBody()));
    }

    /** The fingerprint covers the body and the headers. */
    private static String identity(StoredMessage letter) {
        return letter.fingerprint() + " " + letter.parkedAt() + " " + letter.reason();
    }

    private static double evicted(ApplicationContext context, String consumed, String reason) {
        return context.getBean(MeterRegistry.class)
                .get("secondwind.evicted")
                .tags("queue", consumed, "reason", reason)
                .counter()
                .count();
    }

    private static Broker broker(ApplicationContext context) {
        return context.getBean(Brokers.class).of(context.getBean(ConnectionFactory.class));
    }

    /** Has a shell split the words, as it would for an operator. */
    private void run(String command) throws Exception {
        Process shell =
                new ProcessBuilder("sh", "-c", command.replaceFirst("^rabbitmqctl", "printf '%s\\\\n'")).start();
        rabbit.ctl(
                new String(shell.getInputStream().readAllBytes(), UTF_8).lines().toArray(String[]::new));
    }

    private String webhook(List<JsonNode> posted) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            posted.add(JsonMapper.shared().readTree(exchange.getRequestBody().readAllBytes()));
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
        closeAfter(() -> server.stop(0));
        return "secondwind.webhook.url=http://%s:%d/"
                .formatted(Rabbit.HOST, server.getAddress().getPort());
    }
}
