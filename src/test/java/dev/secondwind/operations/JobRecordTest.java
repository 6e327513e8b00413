package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;

/** A job's record outlives its instance and its broker connection, and every record can be reached. */
class JobRecordTest extends OperatorTest {

    @Test
    void anInstanceThatNeverHeardAJobShowsTheCountAtWhichItsInstanceVanished() {
        Link link = link();
        DeadLetterJob job = replaySlowly(operations(unpaced().through(link)));

        link.refuse();
        link.cut();

        DeadLetterJob found = operations(onlooker()).job(job.id());
        assertThat(found.state()).isEqualTo(State.INTERRUPTED);
        assertThat(found.matched()).isEqualTo(1_000);
        assertThat(found.done()).isBetween(50L, (long) client.depth(queue));
    }

    @Test
    void aJobThatEndsDuringAnOutageIsPutOnRecordAfterIt() {
        Link link = link();
        DeadLetterOperations operations = operations(unpaced().through(link));
        DeadLetterJob job = replaySlowly(operations);
        link.refuse();
        link.cut();
        logs.await("REPLAY", "FAILED");
        DeadLetterOperations other = operations(onlooker());
        assertThat(other.job(job.id()).state()).isEqualTo(State.INTERRUPTED);

        link.restore();

        DeadLetterJob ended = await().until(() -> other.job(job.id()), now -> now.state() == State.FAILED);
        assertThat(ended.done()).isGreaterThanOrEqualTo(100);
        assertThat(operations(onlooker()).job(job.id())).isEqualTo(ended);
    }

    @Test
    void aJobThatRunsElsewhereIsNotTakenForInterrupted() {
        DeadLetterJob job = replaySlowly(operations(unpaced()));

        assertThat(operations(onlooker()).job(job.id()).state()).isEqualTo(State.RUNNING);
    }

    @Test
    void recordsOfFormatOneAreListedInPagesAndFiltered() {
        fill(1);
        client.declare(AUDIT_QUEUE, KEEPING);
        client.publish(
                "", AUDIT_QUEUE, 250, i -> Client.persistent().type("job").build(), this::formatOneRecord);
        ConfigurableApplicationContext context = onlooker("spring.main.web-application-type=servlet")
                .properties(Http.OPEN)
                .start();
        Http http = Http.of(context, "/actuator/deadletters/-/jobs");

        List<String> ids = new ArrayList<>();
        for (String next = ""; next != null; ) {
            JsonNode page = http.get("?size=100&page=" + next).json();
            page.path("jobs").forEach(job -> ids.add(job.path("id").asString()));
            next = page.path("next").asString(null);
            context.getBean(DeadLetterOperations.class).resume(queue, "eve");
        }

        assertThat(ids)
                .isEqualTo(
                        IntStream.range(0, 250).mapToObj(i -> "job" + (249 - i)).toList());
        assertThat(List.of("", "q=BOB", "q=bob+job24", "action=resume", "state=failed", "action=replay&state=done"))
                .extracting(query -> http.get("?" + query).json().path("total").asInt())
                .containsExactly(253, 125, 5, 3, 0, 250);
        assertThat(List.of("state=over", "action=x", "page=nothing"))
                .allMatch(query -> http.get("?" + query).status() == 400);
    }

    private byte[] formatOneRecord(int index) {
        return """
                id=job%d
                queue=%s
                action=REPLAY
                what=all
                dryRun=false
                by=%s
                host=web-1
                state=DONE
                total=5
                examined=5
                matched=5
                done=5
                message=
                created=2020-01-01T00\\:00\\:00.%03dZ
                updated=2020-01-01T00\\:00\\:01Z
                """.formatted(index, queue, index % 2 == 0 ? "ada" : "bob", index)
                .getBytes(UTF_8);
    }

    private App unpaced() {
        fill(1_000);
        return onlooker("secondwind.dead-letters.unlimited=" + queue + "," + dlq);
    }

    private DeadLetterJob replaySlowly(DeadLetterOperations operations) {
        DeadLetterJob job = operations.start(queue, REPLAY_ALL.withRate(25), "ada");
        await().until(() -> operations.job(job.id()).done() >= 100);
        return job;
    }
}
