package dev.secondwind.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageTrace;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.MessageTrace.Summary;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.stream.function.StreamBridge;
import org.springframework.messaging.support.MessageBuilder;

class CloudStreamJournalTest extends JournalSupport {

    private static final String BINDINGS = "spring.cloud.stream.bindings.";

    static final class Work implements Consumer<String> {
        @Override
        public void accept(String text) {}
    }

    @Test
    void sendsAreRecordedAndPollersAndPartitionsAreKnown() {
        journaled(
                        "warehouse",
                        "spring.cloud.function.definition=work",
                        BINDINGS + "work-in-0.destination=orders",
                        BINDINGS + "work-in-0.group=packing",
                        BINDINGS + "work-in-0.consumer.partitioned=true",
                        BINDINGS + "work-in-0.consumer.instance-index=0",
                        "spring.cloud.stream.pollable-source=report",
                        BINDINGS + "report-in-0.destination=orders",
                        BINDINGS + "report-in-0.group=reports")
                .bean("work", new Work())
                .start();
        var shop = journaled(
                        "shop",
                        "rig.cloud-stream=true",
                        "spring.cloud.stream.function.autodetect=false",
                        BINDINGS + "out.destination=orders",
                        BINDINGS + "out.producer.partition-key-expression=headers['shard']",
                        BINDINGS + "out.producer.partition-count=2",
                        BINDINGS + "out.producer.required-groups=audit")
                .start();
        MessageJournal journal = journal(shop);

        shop.getBean(StreamBridge.class)
                .send(
                        "out",
                        MessageBuilder.withPayload("x")
                                .setHeader("shard", 0)
                                .setHeader("secondwind-business-key", "A-1")
                                .build());

        Summary sent = journal.search(Search.byBusinessKey("A-1")).messages().get(0);
        assertThat(List.of(sent.topic(), sent.routingKey(), sent.bornApplication()))
                .containsExactly("orders", "orders-0", "shop");
        await().untilAsserted(() -> assertThat(journal.find(sent.id()).groups())
                .extracting(GroupStatus::group, GroupStatus::queue, GroupStatus::status)
                .containsExactly(
                        tuple("audit", "orders.audit-0", Status.NOT_ONLINE),
                        tuple("packing", "orders.packing-0", Status.CONSUMED),
                        tuple("reports", "orders.reports", Status.PULL)));
        assertThat(journal.find(sent.id()).timeline().get(0).type()).isEqualTo(MessageTrace.EventType.SENT);
        assertThat(journal.groups())
                .satisfiesExactly(
                        audit -> assertThat(audit.diagnoses())
                                .hasSize(2)
                                .allMatch(text -> text.startsWith("Nobody reads partition")),
                        packing -> {
                            assertThat(packing.queues())
                                    .extracting(GroupReport.QueueState::partition)
                                    .containsExactly(0, 1);
                            assertThat(packing.diagnoses())
                                    .singleElement()
                                    .asString()
                                    .contains("Nobody reads partition 1", "does not exist");
                        },
                        reports -> {
                            assertThat(reports.queues().get(0).instances())
                                    .singleElement()
                                    .matches(GroupReport.Member::polls);
                            assertThat(reports.diagnoses()).isEmpty();
                        });
    }
}
