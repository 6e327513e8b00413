package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.console.Console;
import dev.secondwind.rig.Link;
import dev.secondwind.rig.Rabbit;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways in which a replay can go wrong. */
class ReplayTest extends OperatorTest {

    @Test
    void killingTheStandaloneConsoleDuringAReplayLosesNothing() throws Exception {
        fill(1_000);
        Process console = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-Dlogback.configurationFile=src/console/logback.xml",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Console.class.getName(),
                        "--uri=amqp://%s:%d/%s".formatted(Rabbit.HOST, rabbit.amqpPort(), vhost),
                        "--port=0",
                        "--write",
                        queue)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        closeAfter(console::destroyForcibly);
        String address = console.inputReader(UTF_8)
                .lines()
                .filter(line -> line.startsWith("Console: "))
                .findFirst()
                .orElseThrow();
        Http http = new Http(address.substring("Console: ".length()).replace("secondwind", "deadletters/"));

        String job = http.post(queue, "{\"action\":\"replay\",\"rate\":200}")
                .json()
                .path("id")
                .asString();
        await().until(() -> client.depth(queue) >= 100);
        console.destroyForcibly().waitFor();

        DeadLetterOperations next = operations(onlooker());
        assertThat(run(next, REPLAY_ALL).done()).isBetween(1L, 910L);
        assertThat(Set.copyOf(drain(queue))).isEqualTo(Set.copyOf(ids(1_000)));
        assertThat(await().until(() -> next.job(job), one -> one.state().isOver())
                        .state())
                .isEqualTo(State.INTERRUPTED);
    }

    @Test
    void aLinkThatBreaksBeforeTheConfirmsLeavesTheMessagesInPlace() {
        fill(3_000);
        Link link = link();
        DeadLetterOperations operations = operations(onlooker().through(link));
        DeadLetterJob job = operations.start(queue, REPLAY_ALL.withRate(1_000), "ada");
        await().until(() -> client.depth(queue) > 0);
        link.stallReplies();
        link.cut();
        link.restore();

        await().ignoreExceptions().until(() -> operations.job(job.id()).state() == State.FAILED);
        assertThat(run(operations, REPLAY_ALL).state()).isEqualTo(State.DONE);
        assertThat(Set.copyOf(drain(queue))).isEqualTo(Set.copyOf(ids(3_000)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whileTheListenerStillFailsItStopsAfterThoseThatWereThere(boolean paced) {
        fill(300);
        DeadLetterOperations operations = operations(consumer());

        assertEnded(run(operations, paced ? REPLAY_ALL.withRate(500) : REPLAY_ALL), State.DONE, 300);

        client.awaitDepth(dlq, 300);
        assertThat(listener.calls)
                .containsExactlyInAnyOrderElementsOf(
                        ids(300).stream().map(id -> id + "#1").toList());
    }

    @Test
    void whenTheTargetIsGoneTheMessagesStayAndTheJobSaysSo() {
        fill(200);
        DeadLetterOperations operations = operations(onlooker());
        DeadLetterJob underWay = operations.start(queue, REPLAY_ALL.withRate(20), "ada");
        await().until(() -> client.depth(queue) > 0);
        client.delete(queue);

        DeadLetterJob cutShort = finished(operations, underWay);
        DeadLetterJob later = run(operations, REPLAY_ALL);

        assertThat(cutShort.state()).isEqualTo(State.FAILED);
        assertEnded(later, State.FAILED, 0);
        assertThat(List.of(cutShort.message(), later.message()))
                .allSatisfy(message -> assertThat(message).contains(queue));
        client.awaitDepth(dlq, 200 - (int) cutShort.done());
    }

    @Test
    void twoOperatorsOnTwoInstancesSendEachMessageOnceAndNeitherSeesAnEmptyQueue() {
        fill(2_000);
        DeadLetterOperations one = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        DeadLetterJob slow = one.start(queue, REPLAY_ALL.withRate(5), "ada");
        await().until(() -> client.depth(queue) > 0);

        assertThat(other.queues().get(0).deadLetters()).isGreaterThan(1_500);
        assertThat(search(other, Selection.ALL).total()).isGreaterThan(1_500);
        List<DeadLetterJob> both = List.of(other.start(queue, REPLAY_ALL, "bob"), one.start(queue, REPLAY_ALL, "ada"));
        await().until(() -> other.job(slow.id()).done() > 0);
        assertThat(both).allMatch(job -> other.job(job.id()).state() == State.QUEUED);
        other.cancel(slow.id(), "bob");

        DeadLetterJob cancelled = finished(other, slow);
        assertThat(cancelled.state()).isEqualTo(State.CANCELLED);
        assertThat(cancelled.message()).contains("bob");
        assertThat(cancelled.done()
                        + both.stream()
                                .mapToLong(job -> finished(other, job).done())
                                .sum())
                .isEqualTo(2_000);
        assertSameIds(drain(queue), ids(2_000));
        assertThat(client.depth(dlq)).isZero();
    }

    @Test
    void aJobThatIsCancelledWhileItWaitsDoesNotLetTheNextOneOvertake() {
        fill(40);
        DeadLetterOperations operations = operations(onlooker("secondwind.dead-letters.unlimited=" + queue));
        DeadLetterJob slow = operations.start(queue, REPLAY_ALL.withRate(1), "ada");
        DeadLetterJob replay = operations.start(queue, REPLAY_ALL, "ada");
        List<DeadLetterJob> discards = Stream.generate(() -> {
                    DeadLetterJob between = operations.start(queue, REPLAY_ALL, "bob");
                    DeadLetterJob discard = operations.start(queue, Request.of(Action.DISCARD, Selection.ALL), "ada");
                    operations.cancel(between.id(), "bob");
                    assertEnded(finished(operations, between), State.CANCELLED, 0);
                    return discard;
                })
                .limit(3)
                .toList();

        operations.cancel(slow.id(), "ada");

        assertEnded(
                finished(operations, replay),
                State.DONE,
                40 - finished(operations, slow).done());
        discards.forEach(discard -> assertEnded(finished(operations, discard), State.DONE, 0));
        assertSameIds(drain(queue), ids(40));
    }

    @Test
    void aLimitTakesTheFirstASelectionLeavesTheRestAndADryRunLeavesAll() {
        fill(3_000);
        DeadLetterOperations operations = operations(onlooker());
        Request sevens = Request.of(Action.DISCARD, Selection.containing("m7"));

        // This comes first, as a read can change which messages are at the head.
        assertEnded(run(operations, REPLAY_ALL.withLimit(5)), State.DONE, 5);
        DeadLetterJob dry = run(operations, sevens.asDryRun());
        assertThat(List.of(dry.matched(), dry.done(), dry.examined())).containsExactly(111L, 0L, 2_995L);
        assertEnded(run(operations, sevens), State.DONE, 111);

        assertSameIds(drain(queue), ids(5));
        assertSameIds(
                drain(dlq),
                ids(3_000).stream().skip(5).filter(id -> !id.startsWith("m7")).toList());
    }

    @Test
    void aCanaryThatFailsStopsTheReplayEvenWhileItWaitsForItsRetry() {
        fill(40);
        consumer("secondwind.defaults.delays=1h").start();
        DeadLetterOperations operations = operations(onlooker());

        DeadLetterJob stopped = run(operations, REPLAY_ALL.withCanary(3));
        assertEnded(stopped, State.STOPPED, 3);
        assertThat(stopped.message()).contains("IllegalStateException");

        client.awaitDepth(queue + ".retry.1h", 3);
        listener.broken = false;
        assertEnded(run(operations, REPLAY_ALL.withCanary(3)), State.DONE, 37);
        await().until(() -> listener.calls.size() == 40);
    }

    @ParameterizedTest
    @CsvSource({"false, DONE, 20", "true, STOPPED, 2"})
    void aConsumerWithoutTheStarterIsJudgedByTheDeadLetterQueue(boolean rejects, State state, int done)
            throws Exception {
        fill(20);
        client.delete(queue);
        client.declare(queue, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", dlq));
        Channel channel = client.connection().createChannel();
        channel.basicConsume(
                queue,
                !rejects,
                (tag, delivery) -> {
                    if (rejects) {
                        channel.basicReject(delivery.getEnvelope().getDeliveryTag(), false);
                    }
                },
                tag -> {});

        assertEnded(
                run(operations(onlooker("secondwind.dead-letters.canary-wait=2s")), REPLAY_ALL.withCanary(2)),
                state,
                done);
    }
}
