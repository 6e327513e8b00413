package dev.secondwind.journal;

import static dev.secondwind.MessageTrace.EventType.CONSUMED;
import static dev.secondwind.MessageTrace.EventType.DEAD_LETTERED;
import static dev.secondwind.MessageTrace.EventType.FAILED;
import static dev.secondwind.MessageTrace.EventType.REPLAYED;
import static dev.secondwind.MessageTrace.EventType.RETRY_SCHEDULED;
import static dev.secondwind.MessageTrace.EventType.SEND_FAILED;
import static dev.secondwind.MessageTrace.EventType.SENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import dev.secondwind.GroupReport;
import dev.secondwind.GroupReport.QueueState;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Page;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageSender;
import dev.secondwind.MessageTrace;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.MessageTrace.Summary;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.SendException;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.stream.StreamReader;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Unchecked;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.util.Assert;

/** The questions, each asked of an application that did not do the work. */
class JournalTest extends JournalSupport {

    private static final MessageListener SUCCEEDS = message -> {};
    private static final MessageListener FAILS = message -> {
        throw new IllegalStateException("no luck");
    };

    @Test
    void eachGroupOnTheTopicHasTheStatusOfItsSituation() {
        CountDownLatch release = new CountDownLatch(1);
        App warehouse = journaled(
                "warehouse",
                "secondwind.consumers.retrying.delays=1h",
                "secondwind.consumers.parking.delays=100ms",
                "secondwind.consumers.picky.routing-keys=refund.*");
        Stream.of("fine", "retrying", "parking", "dropping", "busy", "absent", "picky", "foreign")
                .forEach(group -> warehouse.properties("secondwind.consumers." + group + ".topic=orders"));
        warehouse
                .listener("orders.fine", SUCCEEDS)
                .listener("orders.retrying", FAILS)
                .listener("orders.parking", FAILS)
                .listener("orders.picky", SUCCEEDS)
                .listener("orders.dropping", message -> {
                    throw new ImmediateAcknowledgeAmqpException("not wanted");
                })
                .listener("orders.busy", message -> Unchecked.run(release::await))
                .start();
        closeAfter(release::countDown);
        Unchecked.run(() -> {
            Channel channel = client.connection().createChannel();
            channel.basicConsume("orders.foreign", true, new DefaultConsumer(channel));
        });
        var shop = journaled("shop").start();
        Instant before = Instant.now().minusMillis(1);

        String id = shop.getBean(MessageSender.class)
                .send(OutgoingMessage.of("orders", "order.new", "secret body").withBusinessKey("A-1"));

        MessageJournal journal = journal(shop);
        await().untilAsserted(() -> assertThat(journal.find(id).groups())
                .extracting(GroupStatus::group, GroupStatus::status, GroupStatus::attempt)
                .containsExactlyInAnyOrder(
                        tuple("fine", Status.CONSUMED, 1),
                        tuple("retrying", Status.RETRYING, 2),
                        tuple("parking", Status.DEAD_LETTERED, 2),
                        tuple("dropping", Status.DISCARDED, 1),
                        tuple("busy", Status.NOT_CONSUME_YET, 0),
                        tuple("absent", Status.NOT_ONLINE, 0),
                        tuple("picky", Status.CONSUMED_BUT_FILTERED, 0),
                        tuple("foreign", Status.UNKNOWN, 0)));
        MessageTrace trace = journal.find(id);
        assertThat(trace.warnings()).isEmpty();
        assertThat(trace.message())
                .extracting(Summary::topic, Summary::routingKey, Summary::businessKey, Summary::bornApplication)
                .containsExactly("orders", "order.new", "A-1", "shop");
        assertThat(trace.groups())
                .filteredOn(group -> group.status() == Status.RETRYING)
                .allSatisfy(group -> assertThat(group.due())
                        .isBetween(before.plusSeconds(3_600), Instant.now().plusSeconds(3_600)));
        assertThat(trace.timeline())
                .filteredOn(event -> event.queue() == null || event.queue().equals("orders.parking"))
                .extracting(
                        MessageTrace.Event::type,
                        MessageTrace.Event::attempt,
                        MessageTrace.Event::application,
                        MessageTrace.Event::detail)
                .containsExactly(
                        tuple(SENT, 0, "shop", null),
                        tuple(FAILED, 1, "warehouse", "java.lang.IllegalStateException: no luck"),
                        tuple(RETRY_SCHEDULED, 1, "warehouse", null),
                        tuple(FAILED, 2, "warehouse", "java.lang.IllegalStateException: no luck"),
                        tuple(DEAD_LETTERED, 2, "warehouse", "exhausted"));
        assertThat(trace.timeline()).filteredOn(event -> event.type() == FAILED).allSatisfy(event -> {
            assertThat(event.millis()).isPositive();
            assertThat(event.host()).isEqualTo(trace.message().bornHost());
        });
        assertThat(Client.header(client.take("orders.parking.dlq"), "secondwind-born-application"))
                .isEqualTo("shop");
        assertThat(storedBytes()).contains(id).doesNotContain("secret body");

        release.countDown();
        await().until(() -> status(journal, id, "busy") == Status.CONSUMED);
    }

    @Test
    void aDeadLetterThatIsMovedBackOrDiscardedShowsIt() {
        AtomicBoolean mended = new AtomicBoolean();
        var context = journaled(
                        "billing", "secondwind.consumers.billing.topic=orders", "secondwind.defaults.delays=none")
                .listener("orders.billing", message -> Assert.state(mended.get(), "down"))
                .start();
        MessageJournal journal = journal(context);
        OperatorEvents operator = context.getBean(OperatorEvents.class);
        List<String> ids = Stream.of("shovelled", "replayed", "discarded")
                .map(text -> context.getBean(MessageSender.class).send("orders", "order", text))
                .toList();
        await().until(() -> ids.stream().allMatch(id -> status(journal, id, "billing") == Status.DEAD_LETTERED));

        mended.set(true);
        operator.replayed("orders.billing", ids.get(1), System.currentTimeMillis(), "ops");
        operator.discarded("orders.billing", ids.get(2), "ops");
        assertThat(status(journal, ids.get(1), "billing")).isEqualTo(Status.NOT_CONSUME_YET);
        management.moveMessages(vhost, "orders.billing.dlq", "orders.billing");

        await().until(() -> ids.stream().allMatch(id -> status(journal, id, "billing") == Status.CONSUMED));
        for (String id : ids.subList(0, 2)) {
            assertThat(journal.find(id).timeline())
                    .extracting(MessageTrace.Event::type)
                    .containsExactly(SENT, FAILED, DEAD_LETTERED, REPLAYED, CONSUMED);
        }
        assertThat(journal.find(ids.get(1)).timeline().get(3).detail()).isEqualTo("by ops");
        assertThat(journal.find(ids.get(2)).timeline().get(3).type()).isEqualTo(MessageTrace.EventType.DISCARDED);
    }

    @Test
    void templateSendsGetAnIdAndFailedSendsAreRecorded() {
        var context = journaled(
                        "shop",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.consumers.billing.routing-keys=order")
                .start();
        MessageJournal journal = journal(context);

        context.getBean(RabbitTemplate.class).convertAndSend("orders", "order", "x");
        assertThatThrownBy(() -> context.getBean(MessageSender.class)
                        .send(OutgoingMessage.of("orders", "typo", "x").withId("lost")))
                .isInstanceOf(SendException.class);

        MessageTrace sent =
                journal.find(client.take("orders.billing").getProps().getMessageId());
        assertThat(sent.timeline())
                .singleElement()
                .satisfies(event -> assertThat(event.detail()).contains("RabbitTemplate"));
        assertThat(sent.message().bornApplication()).isEqualTo("shop");
        assertThat(journal.find("lost").timeline()).singleElement().satisfies(event -> {
            assertThat(event.type()).isEqualTo(SEND_FAILED);
            assertThat(event.detail()).startsWith("UNROUTABLE");
        });
        assertThat(journal.find("never").explanation()).contains("never sent", "older than the journal");
        assertThat(journal.find(MessageIds.at(System.currentTimeMillis())).explanation())
                .contains("never sent")
                .doesNotContain("older");
        assertThat(journal.find(MessageIds.at(1_000)).explanation())
                .contains("older than the journal")
                .doesNotContain("never sent");
    }

    @Test
    void aForeignMessageWithNoIdIsFoundByItsBusinessKey() {
        journaled(
                        "warehouse",
                        "secondwind.defaults.delays=50ms",
                        "secondwind.defaults.business-key=/order/number",
                        "secondwind.consumers.json.topic=orders",
                        "secondwind.consumers.header.topic=orders",
                        "secondwind.consumers.header.business-key=orderNo")
                .listener("orders.json", FAILS)
                .listener("orders.header", SUCCEEDS)
                .start();
        MessageJournal journal = journal(journaled("support").start());

        client.publish("orders", "order", "not json");
        client.publish(
                "orders",
                "order",
                Client.persistent().headers(Map.of("orderNo", "H-1")).build(),
                "{\"number\":1,\"order\":{\"lines\":[{\"number\":2}],\"number\":4711}}".getBytes(UTF_8));

        Summary byBody = await().until(
                        () -> journal.search(Search.byBusinessKey("4711")).messages(), found -> found.size() == 1)
                .get(0);
        await().until(() -> status(journal, byBody.id(), "json") == Status.DEAD_LETTERED);
        assertThat(byBody.bornHost()).isNull();
        assertThat(status(journal, byBody.id(), "header")).isEqualTo(Status.UNKNOWN);
        assertThat(client.take("orders.json.dlq", 2))
                .extracting(letter -> letter.getProps().getMessageId())
                .contains(byBody.id());
        Summary byHeader = await().until(
                        () -> journal.search(Search.byBusinessKey("H-1")).messages(), found -> found.size() == 1)
                .get(0);
        assertThat(status(journal, byHeader.id(), "header")).isEqualTo(Status.CONSUMED);
    }

    @Test
    void pagesListEachMessageOnceInOrderHoweverManyGroupsHadIt() {
        CountDownLatch release = new CountDownLatch(1);
        journaled("warehouse", "secondwind.consumers.quick.topic=orders", "secondwind.consumers.late.topic=orders")
                .listener("orders.quick", SUCCEEDS)
                .listener("orders.late", message -> Unchecked.run(release::await))
                .start();
        closeAfter(release::countDown);
        var shop = journaled("shop").start();
        MessageJournal journal = journal(shop);
        Instant from = Instant.now().minusMillis(1);
        List<String> ids = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            ids.add(shop.getBean(MessageSender.class).send("orders", "order", "ours"));
            ids.add("foreign" + i);
            client.publish(
                    "orders",
                    "order",
                    Client.persistent().messageId("foreign" + i).build(),
                    new byte[1]);
        }
        await().until(() -> status(journal, "foreign9", "quick") == Status.CONSUMED);
        release.countDown();
        await().until(() -> status(journal, "foreign9", "late") == Status.CONSUMED);

        List<Summary> listed = new ArrayList<>();
        Search search = new Search(null, "orders", from, null, 7, null);
        Page page = journal.search(search);
        for (listed.addAll(page.messages()); page.next() != null; listed.addAll(page.messages())) {
            page = journal.search(search.after(page));
            assertThat(page.messages()).hasSizeLessThanOrEqualTo(7);
        }

        assertThat(listed).extracting(Summary::id).containsExactlyInAnyOrderElementsOf(ids);
        assertThat(listed).extracting(Summary::at).isSorted();
        assertThat(journal.search(Search.byTopic("orders", from.minusSeconds(60), from))
                        .messages())
                .isEmpty();
        assertThat(journal.search(Search.byTopic("other", from, from.plusSeconds(600)))
                        .messages())
                .isEmpty();
    }

    @Test
    void groupsShowTheirQueuesAndInstancesAndWhatIsWrong() {
        journaled(
                        "old",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.defaults.delays=1h",
                        "secondwind.consumers.mail.topic=orders")
                .listener("orders.billing", this::failOrReject)
                .start();
        var newer = journaled(
                        "new",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.consumers.billing.routing-keys=order.*",
                        "secondwind.defaults.delays=2h")
                .listener("orders.billing", this::failOrReject)
                .start();
        MessageJournal journal = journal(journaled("support").start());
        Stream.of("retry", "retry", "reject").forEach(text -> client.publish("orders", "order.new", text));

        await().untilAsserted(() -> assertThat(journal.groups().stream().flatMap(group -> group.queues().stream()))
                .extracting(
                        QueueState::queue,
                        QueueState::backlog,
                        QueueState::waitingRetries,
                        QueueState::deadLetters,
                        state -> state.instances().size())
                .containsExactly(tuple("orders.billing", 0L, 2L, 1L, 2), tuple("orders.mail", 3L, 0L, 0L, 0)));
        List<GroupReport> groups = journal.groups();
        assertThat(groups.get(0).diagnoses())
                .satisfiesExactly(
                        one -> assertThat(one)
                                .contains("disagree on its bindings", "[orders: #]", "[orders: order.*]")
                                .containsPattern("old on \\S+ \\([0-9a-f]{12}\\)"),
                        other -> assertThat(other).contains("disagree on the retry policy", "1h", "2h"));
        assertThat(groups.get(1).diagnoses()).singleElement().asString().contains("backlog of 3 and no consumer");

        newer.close();
        GroupReport billing = journal.groups().get(0);
        assertThat(billing.queues().get(0).instances())
                .extracting(GroupReport.Member::application)
                .containsExactly("old");
        assertThat(billing.diagnoses()).isEmpty();
    }

    @Test
    void aGroupThatWasBoundAfterTheSendIsNotSaidToBeWaitingForIt() {
        var shop = journaled("shop", "secondwind.consumers.early.topic=orders").start();
        String id = shop.getBean(MessageSender.class).send("orders", "order", "x");
        Instant pastTheSlack = Instant.now().plusMillis(2_100);
        await().until(() -> Instant.now().isAfter(pastTheSlack));

        journaled(
                        "warehouse",
                        "secondwind.consumers.late.topic=orders",
                        "secondwind.consumers.early.topic=orders",
                        "secondwind.consumers.idle.topic=orders")
                .listener("orders.late", SUCCEEDS)
                .start();
        client.publish("orders.idle", "another");

        await().untilAsserted(() -> assertThat(journal(shop).find(id).groups())
                .extracting(GroupStatus::group, GroupStatus::status)
                .containsExactlyInAnyOrder(
                        tuple("early", Status.NOT_ONLINE),
                        tuple("late", Status.BOUND_LATER),
                        tuple("idle", Status.UNKNOWN)));
    }

    private void failOrReject(Message message) {
        throw new String(message.getBody(), UTF_8).equals("reject")
                ? new AmqpRejectAndDontRequeueException("no")
                : new IllegalStateException("later");
    }

    private String storedBytes() {
        StringBuilder all = new StringBuilder();
        Unchecked.run(() -> StreamReader.read(
                client.connection(),
                JournalSettings.EVENTS,
                0,
                StreamReader.end(client.connection(), JournalSettings.EVENTS),
                body -> all.append(new String(body, UTF_8))));
        return all.toString();
    }
}
