package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.envelope.Raw;
import dev.secondwind.envelope.Stored;
import dev.secondwind.rig.Client;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A dead-letter queue that is declared without a delivery limit, and gets one from a policy. */
class PolicyLimitTest extends OperatorTest {

    private static final String REFUSAL = "a policy gives it a low delivery-limit";

    private void prepare(int limit, int messages, int looks) {
        management.setPolicy(vhost, "limit", "\\.dlq$", Map.of("delivery-limit", limit));
        fill(messages);
        client.lookAt(dlq, messages, looks);
    }

    @Test
    void aUsualLimitIsFoundBeforeTheFirstLook() {
        prepare(100, 2, 0);

        assertThatThrownBy(() -> search(operations(onlooker()), Selection.ALL)).hasMessageContaining(REFUSAL);
    }

    @Test
    void aHighLimitIsFoundOnceTheMessagesHaveBeenLookedAtOften() {
        prepare(300, 2, 130);
        DeadLetterOperations operations = operations(onlooker());

        assertThat(search(operations, Selection.ALL).total()).isEqualTo(2);

        assertThatThrownBy(() -> search(operations, Selection.containing("m"))).hasMessageContaining(REFUSAL);
        assertThat(drain(dlq)).containsExactlyInAnyOrder("m0", "m1");
    }

    @Test
    void retentionRenewsAHeadThatItsOwnLooksWouldUseUp() {
        management.setPolicy(vhost, "limit", "\\.dlq$", Map.of("delivery-limit", 20));
        client.declare(queue);
        client.declare(dlq, KEEPING);
        park("young", Instant.now());
        client.lookAt(dlq, 1, 17);
        park("old", Instant.now().minus(Duration.ofDays(40)));

        consumer("secondwind.defaults.dead-letter-retention=30d").start();

        logs.await("Deleted 1 dead letters");
        GetResponse kept = client.take(dlq);
        assertThat(Client.text(kept)).isEqualTo("young");
        assertThat(new Stored(new Raw(kept.getProps(), kept.getBody())).looks()).isLessThan(17);
    }

    @Test
    void aSlowJobStopsOnceItsOwnPassesComeNearTheLimit() {
        prepare(300, 40, 130);
        DeadLetterOperations operations = operations(onlooker());
        DeadLetterOperations other = operations(onlooker());
        CompletableFuture<DeadLetterJob> job =
                CompletableFuture.supplyAsync(() -> run(operations, REPLAY_ALL.withRate(1)));
        await().until(() -> client.depth(queue) > 0);

        // It makes the job give the messages back.
        search(other, Selection.ALL);

        assertThat(job.join().state()).isEqualTo(State.FAILED);
        assertThat(job.join().toString()).contains(REFUSAL);
        await().until(() -> client.depth(queue) + client.depth(dlq) == 40);
    }

    private void park(String text, Instant at) {
        client.publish(
                "",
                dlq,
                Client.persistent()
                        .headers(Map.of("secondwind-failed-at", at.toString()))
                        .build(),
                text.getBytes(UTF_8));
    }
}
