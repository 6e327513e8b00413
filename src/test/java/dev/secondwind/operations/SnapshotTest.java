package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.SnapshotExpiredException;
import dev.secondwind.rig.Client;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** An action takes only what its snapshot had, on whichever instance it runs. */
class SnapshotTest extends OperatorTest {

    private Selection listed(DeadLetterOperations operations, Selection selection) {
        return selection.withSnapshot(search(operations, selection).snapshot().id());
    }

    private void arrive(String id, String body) {
        client.publish("", dlq, Client.persistent().messageId(id).build(), body.getBytes(UTF_8));
    }

    private void assertDoes(DeadLetterOperations operations, Request request, long done, long gone) {
        DeadLetterJob job = run(operations, request);
        assertThat(List.<Object>of(job.state(), job.done(), job.gone()))
                .as(job.toString())
                .containsExactly(State.DONE, done, gone);
    }

    @Test
    void messagesThatTookThePlaceAndTheIdsOfThoseListedStay() {
        fill(5);
        DeadLetterOperations reader = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        Selection all = listed(reader, Selection.ALL);
        drain(dlq);
        ids(5).forEach(id -> arrive(id, "another failure"));

        assertDoes(reader, Request.of(Action.DISCARD, all), 0, 5);
        assertDoes(other, Request.of(Action.REPLAY, all), 0, 5);
        assertDoes(other, Request.of(Action.DISCARD, Selection.ofIds("m1").withSnapshot(all.snapshot())), 0, 1);

        assertThat(reader.message(queue, "m1", all.snapshot()).body()).isEqualTo("m1");
        assertThat(reader.message(queue, "m1").body()).isEqualTo("another failure");
        assertThat(other.snapshot(queue, all.snapshot()).changed()).isTrue();
        assertSameIds(drain(dlq), ids(5));
    }

    @Test
    void aSnapshotOutlivesItsInstanceWithWhatItsSearchFound() {
        fill(12);
        ConfigurableApplicationContext first = onlooker().start();
        Selection found = listed(first.getBean(DeadLetterOperations.class), Selection.containing("m1"));
        // The second reading waits for the broker, and so for the record of the search too.
        String ref = search(first.getBean(DeadLetterOperations.class), Selection.ofIds("m0"))
                .messages()
                .get(0)
                .ref();
        first.close();
        client.take(dlq, 2);
        arrive("m100", "m100");
        DeadLetterOperations second = operations(onlooker());

        DeadLetterJob unsearched = run(
                second, Request.of(Action.DISCARD, Selection.containing("m2").withSnapshot(found.snapshot())));
        assertThat(unsearched.done() + " " + unsearched.message())
                .startsWith("1 2 of the snapshot's messages had already left");
        assertDoes(second, Request.of(Action.DISCARD, Selection.ofIds(ref).withSnapshot(found.snapshot())), 0, 1);
        assertThat(search(second, found).messages()).extracting(Row::id).containsExactly("m10", "m11");
        assertDoes(second, Request.of(Action.REPLAY, found).withRate(1_000), 2, 1);

        assertSameIds(drain(queue), List.of("m10", "m11"));
        assertThat(drain(dlq)).hasSize(8).contains("m100");
    }

    @Test
    void aTwinThatComesLaterIsNotTakenEvenByASecondAction() {
        fill(0);
        Stream.of("one", "two").forEach(secret -> arrive("twin", "token=" + secret));
        DeadLetterOperations reader = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        Selection twins = listed(reader, Selection.ALL);
        arrive("twin", "token=three");

        assertDoes(other, Request.of(Action.DISCARD, twins), 2, 0);
        assertDoes(reader, Request.of(Action.DISCARD, twins), 0, 2);

        assertThat(search(other, twins).total()).isZero();
        assertThat(Client.text(client.take(dlq))).isEqualTo("token=three");
    }

    @Test
    void aMessageThatIsReplayedAndFailsAgainIsAnotherOne() {
        DeadLetterOperations operations = operations(consumer());
        client.publish(queue, "order");
        client.awaitDepth(dlq, 1);
        Selection before = listed(operations, Selection.ALL);
        assertThat(operations.snapshot(queue, before.snapshot()).changed()).isFalse();

        assertDoes(operations, REPLAY_ALL, 1, 0);
        client.awaitDepth(dlq, 1);

        assertThat(operations.snapshot(queue, before.snapshot()).changed()).isTrue();
        assertDoes(operations, Request.of(Action.DISCARD, before), 0, 1);
        assertThat(client.depth(dlq)).isOne();
    }

    @Test
    void whatIsDiscardedIsWhatWasExportedThoughLooksReplaceTheMessagesByCopies() {
        management.setPolicy(vhost, "all", ".*", Map.of("delivery-limit", 3));
        fill(20);
        DeadLetterOperations reader = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        Selection all = listed(reader, Selection.ALL);
        arrive("early", "");
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        ByteArrayOutputStream csv = new ByteArrayOutputStream();

        other.exportJsonLines(queue, all, lines, "ada");
        reader.exportCsv(queue, all, csv);
        arrive("late", "");
        for (int look = 0; look < 5; look++) {
            reader.readDeadLetters(queue);
        }
        assertDoes(reader, Request.of(Action.DISCARD, all), 20, 0);

        assertThat(lines.toString(UTF_8).lines()).hasSize(20).noneMatch(line -> line.contains("early"));
        assertThat(csv.toString(UTF_8).lines()).hasSize(21);
        assertSameIds(drain(dlq), List.of("early", "late"));
    }

    @Test
    void aLetterThatADeliveryLimitSentThroughTheErrorQueueIsStillInItsSnapshot() {
        management.setPolicy(vhost, "limit", "\\.dlq$", Map.of("delivery-limit", 1));
        DeadLetterOperations operations = operations(consumer());
        client.publish(queue, "order");
        client.awaitDepth(dlq, 1);
        Selection all = listed(operations, Selection.ALL);

        for (int look = 0; look < 3; look++) {
            assertThat(operations.readDeadLetters(queue).messages()).isOne();
        }

        assertDoes(operations, Request.of(Action.DISCARD, all), 1, 0);
    }

    @Test
    void onlyTheRetriesThatWereListedAreParkedOrRun() {
        DeadLetterOperations operations = operations(consumer("secondwind.defaults.delays=1h"));
        Stream.of("a", "b").forEach(text -> client.publish(queue, text));
        DeadLetterPage.Snapshot two = await().until(() -> operations.readRetries(queue), read -> read.messages() == 2);
        Selection listed = Selection.ALL.withSnapshot(two.id());
        assertThat(operations.snapshot(queue, two.id()).changed()).isFalse();
        client.publish(queue, "c");
        await().until(() -> operations.readRetries(queue).messages() == 3);

        assertDoes(operations, Request.of(Action.PARK, listed).withLimit(1), 1, 0);
        listener.broken = false;
        assertDoes(operations, Request.of(Action.RUN_NOW, listed), 1, 1);

        assertThat(operations.waiting(queue, Selection.ALL, 10, null).messages())
                .extracting(Row::preview)
                .containsExactly("c");
        assertThatThrownBy(() -> run(operations, Request.of(Action.DISCARD, listed)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("not of the dead letters");
    }

    @Test
    void aSnapshotThatCannotBeSharedWorksWhereItWasMadeAndIsRefusedElsewhere() {
        fill(0);
        client.declare(AUDIT_QUEUE, KEEPING);
        arrive("twin", "");
        DeadLetterOperations reader = operations(onlooker("secondwind.declare=false"));
        DeadLetterOperations other = operations(onlooker("secondwind.declare=false"));
        Request discard = Request.of(Action.DISCARD, listed(reader, Selection.ALL));
        arrive("twin", "");

        assertThatThrownBy(() -> run(other, discard))
                .isInstanceOf(SnapshotExpiredException.class)
                .hasMessageContainingAll("read again", "secondwind.snapshots");
        assertDoes(reader, discard, 1, 0);
        assertDoes(reader, discard, 0, 1);

        client.declare("secondwind.snapshots", Map.of("x-queue-type", "classic"));
        assertDoes(other, Request.of(Action.DISCARD, listed(reader, Selection.ALL)), 1, 0);
    }

    @Test
    void policiesOnTheBrokersRecordCostOnlyOldSnapshotsAndAnInstanceThatMasksOtherwiseRefusesAll() {
        fill(2);
        client.declare("caught");
        Map<String, Object> catchAll =
                Map.of("max-length", 2, "dead-letter-exchange", "", "dead-letter-routing-key", "caught");
        management.setPolicy(vhost, "all", "snapshots", catchAll);
        DeadLetterOperations reader = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        List<String> read = Stream.generate(() -> reader.readDeadLetters(queue).id())
                .limit(3)
                .toList();
        assertThatThrownBy(() -> other.snapshot(queue, read.get(0))).isInstanceOf(SnapshotExpiredException.class);
        assertThat(client.depth("caught")).isZero();

        management.setPolicy(vhost, "all", "snapshots", Map.of("max-length", 2, "overflow", "reject-publish"));
        String latest = reader.readDeadLetters(queue).id();

        assertThat(other.snapshot(queue, latest).messages()).isEqualTo(2);
        assertThatThrownBy(() -> operations(onlooker("secondwind.dead-letters.secrets=iban"))
                        .snapshot(queue, latest))
                .isInstanceOf(SnapshotExpiredException.class);
    }

    @Test
    void overHttpEveryPathTakesTheSnapshotAndALostOneIsGone() {
        fill(0);
        arrive("a", "{\"order\":1204,\"token\":\"t0p\"}");
        arrive("b", "{\"order\":1090}");
        Http http = Http.of(
                onlooker(Http.OPEN)
                        .properties("spring.main.web-application-type=servlet")
                        .start(),
                "/actuator/deadletters/" + queue);
        var page = http.get("?q=%22order%22:+1204").json();
        String id = page.at("/snapshot/id").asString();
        arrive("c", "{\"order\":1204}");

        assertThat(page.at("/messages/0/matches").toString())
                .isEqualTo("[{\"field\":\"body\",\"text\":\"{\\\"order\\\":1204,\\\"token\\\":\\\"******\\\"}\"}]");
        assertThat(http.get("/snapshots/" + id).json().path("changed").asBoolean())
                .isTrue();
        assertThat(Stream.of("snapshot=" + id, "fresh=true", "recent=true"))
                .extracting(which ->
                        http.get("?q=1204&" + which).json().path("total").asInt())
                .containsExactly(1, 2, 2);
        assertThat(http.post("/export", "{\"snapshot\":\"%s\"}".formatted(id))
                        .text()
                        .lines())
                .hasSize(2);
        assertThat(List.of(
                        http.get("/messages/a?snapshot=" + id),
                        http.get("/messages/c?snapshot=" + id),
                        http.get("?fresh=true&snapshot=" + id),
                        http.post("", "{\"action\":\"discard\",\"snapshot\":\"\"}"),
                        http.get("/retries"),
                        http.get("?snapshot=lost"),
                        http.get("/snapshots/lost"),
                        http.get("/messages/a?snapshot=lost"),
                        http.get("/export?format=csv&snapshot=lost"),
                        http.post("/export", "{\"snapshot\":\"lost\"}"),
                        http.post("", "{\"action\":\"discard\",\"snapshot\":\"lost\"}")))
                .extracting(Http.Answer::status)
                .containsExactly(200, 404, 400, 400, 409, 410, 410, 410, 410, 410, 410);
        assertThat(client.depth(dlq)).isEqualTo(3);
    }

    @Test
    void aDryRunChecksAnEdit() {
        fill(0);
        arrive("a", "{\"sum\":-1,\"token\":\"t0p\"}");
        DeadLetterOperations operations = operations(onlooker());
        Request dry = Request.of(Action.REPLAY, listed(operations, Selection.ofIds("a")))
                .asDryRun();

        DeadLetterJob refused = run(operations, dry.withBody("{\"sum\":1,\"renamed\":\"******\"}"));
        DeadLetterJob accepted = run(operations, dry.withBody("{\"sum\":1,\"token\":\"******\"}"));

        assertThat(refused.state() + refused.message()).startsWith("FAILED").contains("renamed");
        assertThat(List.<Object>of(accepted.state(), accepted.matched())).containsExactly(State.DONE, 1L);
        assertThatThrownBy(() -> operations.original(accepted.id())).hasMessageContaining("edited no message");
        assertThat(drain(dlq)).containsExactly("a");
    }
}
