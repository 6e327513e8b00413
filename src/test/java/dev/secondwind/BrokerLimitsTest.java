package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** Limits that apply to the whole broker. */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class BrokerLimitsTest extends FailureTest {

    @Test
    void aMemoryAlarmHoldsUpOnlyTheFailedMessage() {
        String healthy = unique("healthy");
        client.declare(healthy);
        client.declare(queue);
        client.publish("", healthy, 600, i -> Client.persistent().build(), i -> new byte[1]);
        client.publish(queue, "m");
        AtomicBoolean alarmed = new AtomicBoolean();
        AtomicBoolean blocked = new AtomicBoolean();
        Calls failing = Calls.failingIf(message -> {
            await().untilTrue(alarmed);
            return Calls.attempt(message) == 1;
        });
        Calls backlog = new Calls(message -> await().untilTrue(blocked));
        var context =
                retrying().listener(queue, failing).listener(healthy, backlog).start();

        rabbit.ctl("set_vm_memory_high_watermark", "0");
        try {
            alarmed.set(true);
            await().untilAsserted(() ->
                    assertThat(health(context).getDetails().toString()).contains("blocks publishers"));
            blocked.set(true);
            backlog.awaitCount(600);
        } finally {
            rabbit.ctl("set_vm_memory_high_watermark", "0.6");
        }

        failing.awaitCount(2);
        assertAllAcked(context, queue, healthy);
        assertThat(failing.seen()).containsExactly("m1", "m2");
    }

    @Test
    void aBodyPastALoweredSizeLimitIsParkedAndItsNeighboursAreNotDuplicated() {
        String group = queue + ".billing";
        Calls calls = Calls.failing();
        var context = retrying(
                        "secondwind.consumers.billing.topic=" + queue,
                        "spring.rabbitmq.listener.simple.auto-startup=false")
                .listener(group, calls)
                .start();
        byte[] large = new byte[100_000];
        client.publish(
                queue, "key", 41, i -> Client.persistent().build(), i -> i == 20 ? large : (i + "-").getBytes(UTF_8));

        limitMessagesTo(50_000);
        try {
            container(context).start();
            awaitAlert(41);
            client.awaitDepth(group + ".dlq", 41);
        } finally {
            limitMessagesTo(16 * 1024 * 1024);
        }

        assertThat(calls.seen())
                .filteredOn(call -> call.length() < 10)
                .hasSize(120)
                .doesNotHaveDuplicates();
        assertThat(client.take(group + ".dlq", 41))
                .extracting(GetResponse::getBody)
                .containsOnlyOnce(large);
        assertAllAcked(context, group);
    }

    /** Brokers keep the limit in one of two places, by version, and read it for each new channel. */
    private void limitMessagesTo(int bytes) {
        rabbit.ctl(
                "eval",
                "application:set_env(rabbit, max_message_size, %1$d), persistent_term:put(max_message_size, %1$d)."
                        .formatted(bytes));
    }
}
