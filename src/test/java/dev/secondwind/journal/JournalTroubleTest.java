package dev.secondwind.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageTrace;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalFormat;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.EventBatch;
import dev.secondwind.journal.format.WriterIdentity;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.write.EventRecorder;
import dev.secondwind.rig.Client;
import dev.secondwind.send.SendObserver.Sent;
import java.nio.IntBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.context.ApplicationContext;

class JournalTroubleTest extends JournalSupport {

    private static final int BUFFERED_EVENTS = 65_536;

    @Test
    void whileItCannotBeWrittenConsumersGoOnAndAnswersSaySoAndAfterwardsTheLossIsKnownToAll() {
        MessageJournal elsewhere = journal(journaled("support").start());
        String user = newUser(".*", "^(?!amq.default).*", ".*");
        AtomicInteger handled = new AtomicInteger();
        var context = journaled(
                        "billing",
                        "spring.rabbitmq.username=" + user,
                        "spring.rabbitmq.password=" + user,
                        "secondwind.consumers.billing.topic=orders")
                .listener("orders.billing", message -> handled.incrementAndGet())
                .start();

        client.publish("orders", "order", Client.persistent().messageId("kept").build(), new byte[1]);
        await().until(() -> handled.get() == 1
                && journal(context).find("kept").warnings().toString().contains("holds 1 events"));
        send(context, "filler", BUFFERED_EVENTS + 9, System.currentTimeMillis());
        client.publish(
                "orders", "order", Client.persistent().messageId("dropped").build(), new byte[1]);
        await().until(() ->
                handled.get() == 2 && context.getBean(StreamJournal.class).dropped() == 11);
        assertThat(journal(context).find("dropped").warnings().toString())
                .contains("cannot write", "write permission", "dropped 11 events");

        management.permit(vhost, user, ".*", ".*", ".*");
        await().until(() -> status(elsewhere, "kept", "billing") == Status.CONSUMED);
        MessageTrace dropped = elsewhere.find("dropped");
        assertThat(dropped.explanation()).contains("see the warnings");
        assertThat(dropped.warnings()).singleElement().asString().contains("billing on", "dropped 11 events");
    }

    @Test
    void deletedStreamsComeBackAndGarbageInThemIsSkipped() {
        var context = journaled("shop").start();
        MessageJournal journal = journal(context);
        send(context, "before", 1, System.currentTimeMillis());
        assertThat(journal.find("before0").message()).isNotNull();

        client.delete(JournalSettings.EVENTS);
        client.delete(JournalSettings.INDEX);
        assertThat(journal.find("before0").warnings().toString()).contains("could not be read");
        send(context, "after", 1, System.currentTimeMillis());
        await().until(() -> journal.find("after0").message() != null);

        client.publish(JournalSettings.EVENTS, "garbage");
        client.publish(JournalSettings.INDEX, "garbage");
        send(context, "later", 1, System.currentTimeMillis());
        await().untilAsserted(() -> {
            MessageTrace trace = journal.find("later0");
            assertThat(trace.timeline()).hasSize(1);
            assertThat(trace.warnings()).singleElement().asString().contains("damaged");
        });
    }

    @Test
    void theEventsOfAnInstanceThatCrashedBeforeIndexingThemAreFound() {
        MessageJournal journal = journal(journaled("support").start());
        // Its first checkpoint would otherwise seem to come after the crash, and before the batch.
        await().until(() -> journal.find("last-words").warnings().isEmpty());
        long then = System.currentTimeMillis() - Duration.ofHours(1).toMillis();
        WriterIdentity gone = new WriterIdentity("gone", "shop", "pod-1");
        JournalEvent event = JournalEvent.of(
                MessageTrace.EventType.SENT,
                "last-words",
                then,
                new JournalEvent.Origin(then, "orders", "k", null, "shop", "pod-1", false),
                null,
                null);
        byte[] opening = JournalFormat.write(
                new Checkpoint(gone, then, then + 120_000, false, 0, 0, 0, 0, 0, IntBuffer.allocate(0)));
        client.publish("", JournalSettings.INDEX, Client.persistent().build(), opening);
        client.publish(
                "",
                JournalSettings.EVENTS,
                Client.persistent().build(),
                JournalFormat.write(new EventBatch(gone, List.of(event))));
        journaled("successor").start().close();

        MessageTrace trace = journal.find("last-words");

        assertThat(trace.timeline()).hasSize(1);
        assertThat(trace.warnings()).singleElement().asString().contains("shop on pod-1 has been silent");
        assertThat(journal.find(MessageIds.at(System.currentTimeMillis())).warnings())
                .isEmpty();
    }

    @Test
    void theIndexLeadsToEveryPartOfALongJournalAndTheSizeCapDropsTheOldest() {
        var context = journaled("shop", "secondwind.journal.max-size=4MB").start();
        MessageJournal journal = journal(context);
        long start = System.currentTimeMillis() - 1_000_000;
        for (int round = 0; round < 2; round++) {
            send(context, "a" + round + "-", 20_000, start + round * 20_000L);
            await().until(() -> journal.find("a0-0").warnings().isEmpty());
        }
        await().until(() -> journal.find("a1-19999").message() != null);
        assertThat(Stream.of("a0-0", "a0-16383", "a0-16384", "a0-19999", "a1-0", "a1-13000"))
                .allSatisfy(id -> assertThat(journal.find(id).timeline()).hasSize(1));
        assertThat(journal.search(new Search(null, "orders", Instant.ofEpochMilli(start + 19_999), null, 2, null))
                        .messages())
                .extracting(MessageTrace.Summary::id)
                .containsExactly("a0-19999", "a1-0");

        AtomicInteger rounds = new AtomicInteger();
        await().until(() -> {
            send(context, "b" + rounds.incrementAndGet() + "-", 20_000, start + 100_000);
            return journal.find("a0-0").message() == null;
        });
        assertThat(journal.find("a0-0").explanation()).contains("older than the journal");
        await().until(() -> journal.find("b" + rounds.get() + "-19999").message() != null);

        assertThatThrownBy(journaled("other", "secondwind.journal.max-size=8MB")::start)
                .hasStackTraceContaining("secondwind.journal: The queue")
                .hasStackTraceContaining("x-max-length-bytes");
        assertThatThrownBy(journaled("other", "secondwind.journal.retention=1d")::start)
                .hasStackTraceContaining("x-max-age");
        journaled("other", "secondwind.journal.retention=72h", "secondwind.journal.max-size=4MB")
                .start();
    }

    @Test
    void whenOffItLeavesNoTrace() {
        client.declare(queue);
        var context = app().start();

        context.getBean(RabbitTemplate.class).convertAndSend(queue, "x");

        assertThat(context.getBeansOfType(MessageJournal.class)).isEmpty();
        assertThat(context.getBeansOfType(EventRecorder.class)).isEmpty();
        assertThat(client.take(queue).getProps().getMessageId()).isNull();
        assertThat(client.exists(JournalSettings.EVENTS)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "journal.enabled=ture",
                "journal.retention=72",
                "journal.max-size=100",
                "defaults.business-key=$.order"
            })
    void aBadSettingStopsTheStartAndIsNamed(String setting) {
        assertThatThrownBy(journaled("shop", "secondwind." + setting)::start)
                .hasStackTraceContaining("secondwind." + setting.substring(0, setting.indexOf('=')));
    }

    /** Reports sends that are one millisecond apart, far faster than a broker would take them. */
    private static void send(ApplicationContext context, String prefix, int count, long start) {
        EventRecorder reporter = context.getBean(EventRecorder.class);
        ConnectionFactory factory = context.getBean(ConnectionFactory.class);
        for (int i = 0; i < count; i++) {
            reporter.confirmed(
                    new Sent(factory, prefix + i, "orders", "order", null, new BirthStamp(start + i, "shop", "host")));
        }
    }
}
