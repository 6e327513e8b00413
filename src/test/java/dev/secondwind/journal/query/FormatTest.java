package dev.secondwind.journal.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.DeclaredQueue.ConsumerMode;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.format.IndexTerm;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.JournalEvent.Origin;
import dev.secondwind.journal.format.JournalFormat;
import dev.secondwind.journal.format.JournalRecord;
import dev.secondwind.journal.format.JournalRecord.Checkpoint;
import dev.secondwind.journal.format.JournalRecord.EventBatch;
import dev.secondwind.journal.format.JournalRecord.OffsetMarker;
import dev.secondwind.journal.format.JournalRecord.QueueList;
import dev.secondwind.journal.format.WriterIdentity;
import java.io.ByteArrayOutputStream;
import java.nio.IntBuffer;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class FormatTest {

    private static final WriterIdentity SOURCE = new WriterIdentity("i", "app", "h");
    private static final String HEAD = "01016901036170700101" + "68";

    /** Written out from docs/journal-format.md. These bytes are in brokers, and can never change. */
    private static final Map<String, JournalRecord> VERSION_1 = new LinkedHashMap<>();

    static {
        VERSION_1.put(
                "d3ee01 01 01" + HEAD + "02" + "00 016d ac02 00 00 00 00 00 01 ac02 010174 01016b 00 03 04 00"
                        + "03 016d ad02 010171 01 06 9003 010145 00",
                new EventBatch(
                        SOURCE,
                        List.of(
                                JournalEvent.of(
                                        EventType.SENT,
                                        "m",
                                        300,
                                        new Origin(300, "t", "k", null, "app", "h", false),
                                        null,
                                        null),
                                new JournalEvent(EventType.FAILED, "m", 301, null, "q", 1, 5, 400, "E"))));
        VERSION_1.put("d3ee01 01 02" + HEAD + "07", new OffsetMarker(SOURCE, 7));
        VERSION_1.put(
                "d3ee01 01 03" + HEAD + "01 02 00 03 05 06 07 08 02 ffffffff 00000009",
                new Checkpoint(SOURCE, 1, 2, false, 3, 4, 6, 7, 8, IntBuffer.wrap(new int[] {-1, 9})));
        VERSION_1.put(
                "d3ee01 01 04" + HEAD
                        + "01 010171 010167 010174 00 01 07 0105746f706963 010123 01 010170 010164 01 010177",
                new QueueList(
                        SOURCE,
                        List.of(new DeclaredQueue(
                                "q",
                                "g",
                                "t",
                                -1,
                                List.of(new DeclaredBinding("t", "topic", "#")),
                                ConsumerMode.LISTENS,
                                "p",
                                "d",
                                List.of("w")))));
    }

    @Example
    void version1StaysAsItIs() {
        VERSION_1.forEach((hex, stored) -> {
            assertThat(JournalFormat.read(bytes(hex))).isEqualTo(stored);
            assertThat(JournalFormat.write(stored)).isEqualTo(bytes(hex));
        });
        assertThat(JournalFormat.read(bytes("d3ee01 01 01" + HEAD + "01" + "08 016d 01 00 00 00 00 00 00")))
                .isEqualTo(
                        new EventBatch(SOURCE, List.of(JournalEvent.of(EventType.RUN_NOW, "m", 1, null, null, null))));
        assertThat(Stream.of(IndexTerm.values()).map(term -> term.hash("order-1")))
                .containsExactly(0x66f087dd, 0xf4887d93, 0xc89c75f9);
    }

    @Example
    void aBlockedMessageHasTheCodeAfterAllEarlierOnes() {
        assertThat(JournalFormat.read(bytes("d3ee01 01 01" + HEAD + "01" + "09 016d 01 00 00 00 00 00 00")))
                .isEqualTo(
                        new EventBatch(SOURCE, List.of(JournalEvent.of(EventType.BLOCKED, "m", 1, null, null, null))));
    }

    @Example
    void whatALaterReleaseAddsIsPassedOver() {
        assertThat(JournalFormat.read(bytes("d3ee01 01 02" + HEAD + "07 c0ffee")))
                .isEqualTo(new OffsetMarker(SOURCE, 7));
        assertThat(JournalFormat.read(bytes("d3ee01 02 02" + HEAD + "07"))).isNull();
        assertThat(JournalFormat.read(bytes("d3ee01 01 01" + HEAD + "02" + "63 016d 01 00 00 00 00 00 00"
                        + "02 016d 01 00 00 00 00 00 00")))
                .isEqualTo(
                        new EventBatch(SOURCE, List.of(JournalEvent.of(EventType.CONSUMED, "m", 1, null, null, null))));
    }

    @Property
    void eventsSurviveTheRoundTrip(
            @ForAll EventType type,
            @ForAll("texts") String id,
            @ForAll long at,
            @ForAll("texts") String text,
            @ForAll @IntRange(max = 1_000_000) int attempt) {
        JournalEvent event = new JournalEvent(
                type, id, at, new Origin(at, text, id, text, null, "", true), text, attempt, at, at, id);
        EventBatch batch = new EventBatch(new WriterIdentity(id, text, id), List.of(event, event));

        assertThat(JournalFormat.read(JournalFormat.write(batch))).isEqualTo(batch);
    }

    /** Damage to real records gets far deeper than noise, and whatever still reads has to give answers too. */
    @Property(tries = 3_000)
    void garbageIsSkippedOrHarmless(
            @ForAll @IntRange(max = 3) int kind,
            @ForAll @Size(max = 3) Map<@IntRange(max = 80) Integer, @Size(max = 11) byte[]> damage) {
        byte[] bytes = bytes(List.copyOf(VERSION_1.keySet()).get(kind));
        for (var splice : damage.entrySet()) {
            int at = Math.min(splice.getKey(), bytes.length);
            int rest = Math.min(at + 1, bytes.length);
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            out.write(bytes, 0, at);
            out.writeBytes(splice.getValue());
            out.write(bytes, rest, bytes.length - rest);
            bytes = out.toByteArray();
        }

        JournalRecord stored = JournalFormat.read(bytes);

        if (stored != null) {
            assertThat(JournalFormat.read(JournalFormat.write(stored))).isEqualTo(stored);
            IndexScan survey = new IndexScan(point -> point.mayHave(9), 1_000_000);
            Timeline timeline = new Timeline();
            for (JournalRecord one : Stream.concat(VERSION_1.values().stream(), Stream.of(stored))
                    .toList()) {
                survey.accept(one);
                if (one instanceof EventBatch batch) {
                    batch.events().forEach(event -> timeline.add(batch.source(), event));
                }
            }
            assertThat(survey.matches()).isNotEmpty();
            assertThat(survey.warnings(0)).isNotEmpty();
            assertThat(timeline.steps().stream().map(Timeline.Step::view).toList())
                    .hasSizeGreaterThanOrEqualTo(2);
            assertThat(new GroupStatuses(timeline.steps(), queue -> null, queue -> false, 0).of(KnownQueue.all(survey)))
                    .isNotEmpty();
        }
    }

    @Property
    void noiseIsSkipped(@ForAll byte[] noise) {
        assertThat(JournalFormat.read(noise)).isNull();
    }

    @Provide
    Arbitrary<String> texts() {
        return Arbitraries.strings().withCharRange('\0', '\ud7ff').ofMaxLength(300);
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex.replace(" ", ""));
    }
}
