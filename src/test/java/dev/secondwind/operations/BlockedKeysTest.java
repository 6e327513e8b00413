package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.secondwind.BlockedKeyPage;
import dev.secondwind.BlockedKeyPage.Entry;
import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageTrace;
import dev.secondwind.rig.App;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.context.ConfigurableApplicationContext;

class BlockedKeysTest extends OperatorTest {

    private final Accounts accounts = new Accounts();

    private App instance(String... properties) {
        client.declare(queue);
        return app(Accounts.ORDERED, "secondwind.defaults.delays=1h")
                .properties(properties)
                .listener(queue, accounts);
    }

    private BlockedKeyPage awaitWaiting(DeadLetterOperations operations, long messages) {
        return await().until(
                        () -> operations.blockedKeys(queue, null, 50),
                        page -> Objects.equals(page.waiting(), messages));
    }

    @Test
    void everyInstanceListsTheKeysAndOneThatIsNotActiveReleasesOne() {
        DeadLetterOperations active = operations(instance());
        Accounts.send(client, queue, "ann-0", "bob-0", "bob-1", "bob-2", "bea-0", "bea-1", "cy-1");
        awaitWaiting(active, 6);
        DeadLetterOperations standby = operations(instance());
        DeadLetterOperations onlooker = operations(onlooker());

        for (DeadLetterOperations operations : List.of(active, standby, onlooker)) {
            await().until(() -> Objects.equals(operations.queues().get(0).blockedKeys(), 3L));
            assertThat(operations.blockedKeys(queue, null, 50).keys())
                    .extracting(Entry::key, Entry::depth)
                    .containsExactly(tuple("bob", 3L), tuple("bea", 2L), tuple("ann", 1L));
        }
        BlockedKeyPage page = standby.blockedKeys(queue, "B", 1);
        assertThat(List.of(page.blocked(), page.total())).containsExactly(3L, 2L);
        assertThat(page.keys()).hasSize(1);
        Entry bob = page.keys().get(0);
        assertThat(bob.cause()).contains("cannot book bob-0 with password=******");
        assertThat(bob.since()).isBetween(Instant.now().minusSeconds(300), Instant.now());
        assertThat(bob.due()).isAfter(Instant.now().plusSeconds(3_000));

        accounts.fails = id -> false;
        DeadLetterJob job = standby.releaseKey(queue, bob.ref(), "ada");

        assertEnded(job, DeadLetterJob.State.DONE, 1);
        await().untilAsserted(() -> assertThat(accounts.handled).containsExactly("cy-1", "bob-0", "bob-1", "bob-2"));
        await().untilAsserted(() -> assertThat(onlooker.jobs())
                .extracting(DeadLetterJob::action, DeadLetterJob::what, DeadLetterJob::by)
                .containsExactly(tuple(Action.RELEASE, "key 'bob'", "ada")));
    }

    @Test
    void aKeyThatHasFailedAgainSinceItWasShownIsNotReleased() {
        DeadLetterOperations operations = operations(instance(Accounts.HOLD));
        Accounts.send(client, queue, "ann-0", "ann-1");
        String shown = awaitWaiting(operations, 2).keys().get(0).ref();
        operations.releaseKey(queue, shown, "ada");
        await().until(() -> "ann-0"
                .equals(operations.blockedKeys(queue, null, 1).keys().get(0).heldFor()));

        assertThatIllegalStateException()
                .isThrownBy(() -> operations.releaseKey(queue, shown, "bo"))
                .withMessageContaining("no longer waits as it was shown");

        assertThat(operations.blockedKeys(queue, null, 1).keys())
                .extracting(Entry::heldFor)
                .containsExactly("ann-0");
        assertThat(accounts.handled).isEmpty();
        assertThat(operations.jobs())
                .extracting(DeadLetterJob::by, DeadLetterJob::state)
                .contains(tuple("bo", DeadLetterJob.State.FAILED));
    }

    @Test
    void withNoActiveInstanceTheKeysAreUnknown() {
        var context = instance().start();
        DeadLetterOperations own = context.getBean(DeadLetterOperations.class);
        Accounts.send(client, queue, "ann-0");
        String ref = awaitWaiting(own, 1).keys().get(0).ref();

        context.getBean(RabbitListenerEndpointRegistry.class).stop();
        await().until(() -> client.consumers(queue) == 0);

        BlockedKeyPage page = own.blockedKeys(queue, null, 50);
        assertThat(page).extracting("blocked", "waiting", "total").containsOnlyNulls();
        assertThat(page.problem()).contains("No active instance answered");
        assertThat(own.queues()).extracting("keyed", "blockedKeys").containsExactly(tuple(true, null));
        assertThatIllegalStateException()
                .isThrownBy(() -> own.releaseKey(queue, ref, "ada"))
                .withMessageContaining("No active instance answered");
    }

    @Test
    void aKeyFromASecretFieldIsNeitherShownNorFoundNorRecorded() {
        awaitWaiting(operations(instance()), 0);
        DeadLetterOperations operations = operations(onlooker("secondwind.dead-letters.secrets=account"));
        Accounts.send(client, queue, "zq4711-0");

        BlockedKeyPage page = awaitWaiting(operations, 1);

        assertThat(page.keys()).extracting(Entry::key).containsExactly("******");
        assertThat(page.toString()).doesNotContain("zq4711");
        assertThat(operations.blockedKeys(queue, "zq47", 50).total()).isZero();
        assertThat(operations.releaseKey(queue, page.keys().get(0).ref(), "ada").what())
                .isEqualTo("key '******'");
    }

    @Test
    void readOnlyAccessListsAndDoesNotRelease() {
        var context = BrowserTest.served(instance())
                .properties("management.endpoint.deadletters.access=read-only")
                .start();
        Http http = Http.of(context, "/actuator/deadletters/" + queue);
        Accounts.send(client, queue, "ann-0");
        awaitWaiting(context.getBean(DeadLetterOperations.class), 1);

        String ref = http.get("/keys?q=an&size=5").json().at("/keys/0/ref").asString();

        assertThat(ref).isNotEmpty();
        assertThat(http.post("", "{\"action\":\"release\",\"ref\":\"%s\"}".formatted(ref))
                        .status())
                .isEqualTo(405);
        assertThat(Stream.of("/keys?size=0", "/keys?size=1001", "/keys?key=ann")
                        .map(path -> http.get(path).status()))
                .containsOnly(400);
        assertThat(http.get("/keys").json().at("/keys/0/ref").asString()).isEqualTo(ref);
    }

    @Test
    void aHundredThousandKeysGiveABoundedPage() {
        DeadLetterOperations active = operations(instance("secondwind.defaults.parallel-keys=8"));
        Accounts.send(
                client,
                queue,
                IntStream.range(0, 100_000).mapToObj(i -> "k" + i + "-0").toArray(String[]::new));
        Accounts.send(client, queue, "k77777-1");
        DeadLetterOperations onlooker = operations(onlooker());
        await().atMost(Duration.ofMinutes(3))
                .until(() -> Objects.equals(active.queues().get(0).blockedKeys(), 100_000L));

        BlockedKeyPage page = awaitWaiting(onlooker, 100_001);

        assertThat(page.total()).isEqualTo(100_000);
        assertThat(page.keys()).hasSize(50).first().extracting(Entry::key).isEqualTo("k77777");
        Entry last = onlooker.blockedKeys(queue, "k99999", 50).keys().get(0);
        assertThat(onlooker.releaseKey(queue, last.ref(), "ada").what()).isEqualTo("key 'k99999'");
    }

    @Test
    void aQueueWithoutKeysSaysSo() {
        DeadLetterOperations operations = operations(consumer());

        assertThat(operations.queues()).extracting("keyed", "blockedKeys").containsExactly(tuple(false, null));
        assertThatIllegalStateException()
                .isThrownBy(() -> operations.blockedKeys(queue, null, 50))
                .withMessageContaining("no ordered-by");
    }

    @Test
    void theMetersAndTheJournalShowWhatWaits() {
        var context = instance(Accounts.HOLD, "secondwind.journal.enabled=true").start();
        DeadLetterOperations operations = context.getBean(DeadLetterOperations.class);
        MessageJournal journal = context.getBean(MessageJournal.class);
        Accounts.send(client, queue, "ann-0", "ann-1", "ann-2", "bob-0");
        operations.releaseKey(queue, awaitWaiting(operations, 4).keys().get(0).ref(), "ada");
        var standby = instance(Accounts.HOLD).start();

        await().untilAsserted(() -> assertThat(gauges(context, "active", "blocked", "waiting", "held"))
                .containsExactly(1.0, 2.0, 3.0, 1.0));
        assertThat(gauges(context, "oldest").get(0)).isBetween(0.001, 300.0);
        assertThat(gauges(standby, "active", "blocked", "waiting", "held", "oldest"))
                .containsOnly(0.0);
        await().untilAsserted(() -> assertThat(journal.find("ann-1").groups())
                .extracting(MessageTrace.GroupStatus::status)
                .containsExactly(MessageTrace.Status.BLOCKED));

        operations.releaseKey(
                queue, operations.blockedKeys(queue, "ann", 1).keys().get(0).ref(), "ada");

        await().untilAsserted(() -> assertThat(journal.find("ann-1").timeline())
                .extracting(MessageTrace.Event::type)
                .containsExactly(MessageTrace.EventType.BLOCKED, MessageTrace.EventType.CONSUMED));
    }

    private List<Double> gauges(ConfigurableApplicationContext context, String... names) {
        MeterRegistry registry = context.getBean(MeterRegistry.class);
        return Stream.of(names)
                .map(name -> registry.get("secondwind.keys." + name)
                        .tag("queue", queue)
                        .gauge()
                        .value())
                .toList();
    }
}
