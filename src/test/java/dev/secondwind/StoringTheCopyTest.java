package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.boot.health.contributor.Status;

/** While a copy cannot be stored, its original stays with the broker. */
class StoringTheCopyTest extends FailureTest {

    @Test
    void aCopyThatMayNotBeWrittenWaitsForThePermission() {
        String user = newUser(".*", "^$", ".*");
        Calls calls = Calls.failing();
        client.declare(queue);
        App app = retrying("spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user);
        var context = app.listener(queue, calls).start();

        client.publish(queue, "m");

        logs.await("Cannot store", "write permission", "amq.default");
        await().untilAsserted(() -> assertThat(health(context).getDetails()).containsKey(queue + ".retry.100ms"));
        assertThat(health(context).getStatus()).isEqualTo(Status.DOWN);
        container(context).stop();
        client.awaitDepth(queue, 1);
        container(context).start();
        calls.awaitCount(2);

        management.permit(vhost, user, ".*", ".*", ".*");

        client.awaitDepth(dlq, 1);
        assertThat(calls.seen()).containsExactly("m1", "m1", "m2", "m3");
        await().until(() -> health(context).getStatus().equals(Status.UP));
    }

    @Test
    void aFullDeadLetterQueueHoldsUpNobodyElse() {
        String other = unique("other");
        client.declare(other);
        client.declare(queue);
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-max-length", 1, "x-overflow", "reject-publish"));
        client.publish(dlq, "old");
        Calls stuck = Calls.failingIf(message -> Calls.text(message).equals("m"));
        Calls flowing = Calls.failing();
        var context = retrying().listener(queue, stuck).listener(other, flowing).start();

        client.publish(queue, "m");
        logs.await("Cannot store", dlq, "full");
        IntStream.range(0, 20).forEach(i -> client.publish(other, "o" + i + "-"));
        client.publish(queue, "fine");

        client.awaitDepth(other + ".dlq", 20);
        assertThat(flowing.seen()).hasSize(60).doesNotHaveDuplicates();
        assertThat(health(context).getDetails()).containsKey(dlq);
        assertThat(Client.text(client.take(dlq))).isEqualTo("old");
        assertThat(Client.text(client.take(dlq))).isEqualTo("m");
        assertThat(stuck.seen()).containsExactly("m1", "m2", "m3", "fine1");
        // An alert follows its dead letter. Twenty are the other queue's.
        awaitAlert(21);
        assertThat(alerts).filteredOn(alert -> alert.queue().equals(queue)).hasSize(1);
    }

    @Test
    void aHeldMessageKeepsNoLaterOneUnacked() {
        client.declare(dlq, Map.of("x-queue-type", "classic", "x-max-length", 0, "x-overflow", "reject-publish"));
        Calls calls = Calls.failingIf(message -> Calls.text(message).equals("held"));
        var context = listen(calls, "secondwind.defaults.delays=none", "spring.rabbitmq.listener.simple.prefetch=3");

        client.publish(queue, "held");
        IntStream.range(0, 20).forEach(i -> client.publish(queue, "fine"));

        calls.awaitCount(21);
        context.close();
        client.awaitDepth(queue, 1);
        assertThat(Client.text(client.take(queue))).isEqualTo("held");
    }

    @Test
    void deletedQueuesAreDeclaredAgainAndGetTheMessage() {
        Calls calls = Calls.failing();
        listen(calls);
        Stream.of(queue + ".retry.100ms", dlq, errorQueue).forEach(client::delete);

        client.publish(queue, "m");

        assertThat(awaitAlert(1).body()).asString(UTF_8).isEqualTo("m");
        client.awaitDepth(dlq, 1);
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3");
        logs.await(dlq, "declared again");
    }

    @Test
    void cutLinksWithConfirmsOutstandingLoseNoMessageAndLeakNoChannel() {
        Link link = link();
        String waiting = queue + ".retry.1h";
        AtomicBoolean paused = new AtomicBoolean();
        Calls calls = Calls.failingIf(message -> {
            await().until(() -> !paused.get());
            return true;
        });
        client.declare(queue);
        retrying("secondwind.defaults.delays=1h", "spring.rabbitmq.listener.simple.concurrency=20")
                .through(link)
                .listener(queue, calls)
                .start();
        Set<String> missing = new HashSet<>();
        Consumer<String> publishAndExpect = text -> {
            missing.add(text);
            client.publish(queue, text);
        };
        Runnable awaitCopies = () -> {
            while (!missing.isEmpty()) {
                missing.remove(Client.text(client.take(waiting)));
            }
        };

        for (int round = 0; round < 3; round++) {
            // The first copy opens the channel on which the others then go unconfirmed.
            publishAndExpect.accept("first" + round);
            awaitCopies.run();
            paused.set(true);
            int before = calls.count();
            for (int i = 0; i < 40; i++) {
                publishAndExpect.accept(round + "-" + i);
            }
            calls.awaitCount(before + 1);
            link.stallReplies();
            paused.set(false);
            await().until(() -> client.depth(waiting) > 0);
            link.cut();
            link.restore();
            awaitCopies.run();
            await().until(() -> client.consumers(queue) == 20);
        }

        // One for each consumer, the error queue and the delay queue, and Spring's few cached ones.
        await().untilAsserted(() -> assertThat(management.channels(vhost)).hasSizeBetween(21, 26));
        assertThat(client.depth(dlq)).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aFailureDuringShutdownIsNotCounted(String type) {
        CompletableFuture<AbstractMessageListenerContainer> container = new CompletableFuture<>();
        Calls calls = Calls.failingIf(message -> {
            if (Calls.text(message).equals("opens the window")) {
                return false;
            }
            await().until(() -> !container.join().isActive());
            return true;
        });
        var context = listen(
                calls,
                "secondwind.defaults.delays=none",
                "spring.rabbitmq.listener.type=" + type,
                "spring.rabbitmq.listener." + type + ".prefetch=50");
        container.complete(container(context));
        client.publish(queue, "opens the window");
        client.publish("", queue, 50, i -> Client.persistent().build(), i -> new byte[1]);
        calls.awaitCount(2);
        client.awaitDepth(queue, 0);

        context.close();

        client.awaitDepth(queue, 50);
        assertThat(client.depth(dlq)).isZero();
    }
}
