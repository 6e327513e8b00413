package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

/** Policies that push a retry out of its delay queue before its time. */
class EarlyRetryTest extends ListenerTest {

    private static final Duration DELAY = Duration.ofSeconds(3);

    private final Map<String, Long> failedAt = new ConcurrentHashMap<>();
    private final Map<String, Duration> waited = new ConcurrentHashMap<>();

    @Test
    void aShorterTtlDoesNotBringItEarly() {
        management.setPolicy(vhost, "ttl", "\\.(retry|hop)\\.", Map.of("message-ttl", 400));
        start(failingOnce());

        assertEachWaits(5);
    }

    @Test
    void aLengthLimitThatDropsTheHeadDoesNotBringItEarly() {
        management.setPolicy(vhost, "length", "\\.(retry|hop)\\.", Map.of("max-length", 5, "overflow", "drop-head"));
        start(failingOnce());

        assertEachWaits(30);
    }

    @Test
    void itWaitsAgainInItsDelayQueueWhereNoHopQueueMayBeDeclared() {
        failingOnce().start().close();
        management.setPolicy(vhost, "ttl", "\\.(retry|hop)\\.", Map.of("message-ttl", 400));
        start(failingOnce().properties("secondwind.declare=false"));

        assertEachWaits(5);
        assertThat(management.queueNames(vhost)).noneMatch(name -> name.contains(".hop."));
    }

    @Test
    void oneThatAnOperatorMovesOutOfItsDelayQueueRunsAtOnce() {
        start(failingOnce().properties("secondwind.defaults.delays=1h"));
        publish("moved");
        client.awaitDepth(queue + ".retry.1h", 1);

        management.moveMessages(vhost, queue + ".retry.1h", queue);

        await().until(() -> waited.containsKey("moved"));
    }

    private App failingOnce() {
        return application("secondwind.defaults.delays=" + DELAY).listener(queue, message -> {
            note(message);
            // The wall clock, on which the due time is set.
            long now = System.currentTimeMillis();
            if (Calls.attempt(message) == 1) {
                failedAt.put(text(message), now);
                throw new IllegalStateException("once");
            }
            waited.put(text(message), Duration.ofMillis(now - failedAt.get(text(message))));
        });
    }

    private void assertEachWaits(int messages) {
        client.publish("", queue, messages, i -> Client.persistent().build(), i -> ("m" + i + "-").getBytes(UTF_8));

        await().until(waited::size, size -> size == messages);
        assertThat(waited.values()).allSatisfy(wait -> assertThat(wait).isGreaterThanOrEqualTo(DELAY));
        assertThat(calls).hasSize(2 * messages);
    }
}
