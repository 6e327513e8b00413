package dev.secondwind.operations.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.search.MessageMasker;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

/** What a snapshot keeps, and what it does past its limits. */
class SnapshotIndexTest {

    private static final MessageMasker VIEWS = new MessageMasker(new Secrets(List.of()));
    private static final DeadLetterPage.Snapshot ANY = new DeadLetterPage.Snapshot("", Instant.EPOCH, 0, false);
    private static final Path OPEN_FILES = Path.of("/proc/self/fd");

    private int readings;

    private static ByteBudget of(long bytes) {
        return new ByteBudget(bytes, () -> false);
    }

    private static MaskedMessage letter(int number, int second, String body) {
        BasicProperties properties = new BasicProperties.Builder()
                .messageId("m" + number)
                .timestamp(second == 0 ? null : Date.from(Instant.ofEpochSecond(second)))
                .headers(Map.of(
                        "x-exception-stacktrace", "a.E" + number % 3 + ": É" + number + "\n\tat a.B.c(B.java:1)"))
                .build();
        return VIEWS.masked(new StoredMessage(new RawMessage(properties, body.getBytes(UTF_8))), false);
    }

    private static List<MaskedMessage> letters(int count, int bytes, String end) {
        return IntStream.range(0, count)
                .mapToObj(i -> letter(i, i + 1, "x".repeat(bytes) + " end" + i + " " + end))
                .toList();
    }

    private SnapshotIndex index(List<MaskedMessage> letters, ByteBudget heap, ByteBudget disk) {
        SnapshotIndex index = new SnapshotIndex("q", heap, disk, visitor -> {
            readings++;
            letters.forEach(visitor);
        });
        index.expect(letters.size());
        letters.forEach(index::add);
        index.finish();
        return index;
    }

    private static List<Row> rows(SnapshotIndex index, Selection selection) {
        return new SearchResult(index, selection)
                .page(SearchResult.PageToken.START, 1_000, 0, ANY)
                .messages();
    }

    @Property(tries = 100)
    void pagesShowEachMessageOnceInOrderAndAsItWas(
            @ForAll @Size(max = 60) List<@IntRange(max = 30) Integer> numbers,
            @ForAll @IntRange(min = 1, max = 7) int size) {
        List<MaskedMessage> letters = numbers.stream()
                .map(number -> letter(number, number % 4 * 1_000, "body " + number))
                .toList();
        List<Row> expected = letters.stream()
                .sorted(Comparator.comparingLong(MaskedMessage::time).thenComparingLong(MaskedMessage::ref))
                .map(one -> one.row(
                        (int) letters.stream()
                                .filter(other -> other.ref() == one.ref())
                                .count(),
                        List.of()))
                .distinct()
                .toList();

        try (SnapshotIndex index = index(letters, of(1 << 20), of(0))) {
            List<Row> seen = new ArrayList<>();
            DeadLetterPage page = null;
            do {
                SearchResult.PageToken after = SearchResult.PageToken.parse(page == null ? null : page.next());
                page = new SearchResult(index, Selection.ALL).page(after, size, 0, ANY);
                seen.addAll(page.messages());
            } while (page.next() != null);

            assertThat(seen).isEqualTo(expected);
            assertThat(page.groups().stream()
                            .mapToLong(DeadLetterPage.Group::count)
                            .sum())
                    .isEqualTo(letters.size());
            assertThat(page.timeline()).hasSizeLessThanOrEqualTo(60);
            assertThat(letters)
                    .allSatisfy(one -> assertThat(new SearchResult(index, Selection.ofIds(MaskedMessage.hex(one.ref())))
                                    .first(false)
                                    .map(DeadLetterPage.Detail::stackTrace))
                            .contains(one.detail(1, false).stackTrace()));
        }
    }

    @Test
    void theFileHasNoNameHoldsNoSecretAndIsGoneWithTheSnapshot() throws IOException {
        assumeTrue(Files.isDirectory(OPEN_FILES), "Only Linux shows a process its open files");
        ByteBudget disk = of(4 << 20);

        try (SnapshotIndex index = index(letters(300, 10_000, "only-here password=hunter2"), of(8 << 20), disk)) {
            assertThat(rows(index, Selection.containing("end299"))).hasSize(1);
            assertThat(openFilesWith("only-here password=******"))
                    .singleElement()
                    .asString()
                    .endsWith("(deleted)");
            assertThat(openFilesWith("hunter2")).isEmpty();
            assertThat(disk.take(2 << 20)).isFalse();
        }

        assertThat(readings).isZero();
        assertThat(openFilesWith("only-here")).isEmpty();
        assertThat(disk.take(4 << 20)).isTrue();
    }

    @Test
    void whereTheBodiesDoNotFitPagesStillNeedNoReading() {
        List<MaskedMessage> letters = letters(300, 10_000, "");

        try (SnapshotIndex index = index(letters, of(8 << 20), of(2 << 20))) {
            assertThat(rows(index, Selection.ALL))
                    .isEqualTo(
                            letters.stream().map(one -> one.row(1, List.of())).toList());
            assertThat(readings).isZero();
            assertThat(rows(index, Selection.containing("end299")))
                    .extracting(Row::id)
                    .containsExactly("m299");
            assertThat(new SearchResult(index, Selection.ofIds("m299")).first(false))
                    .contains(letters.get(299).detail(1, false));
        }
    }

    @Test
    void withNoDiskAtAllEveryAnswerComesFromAnotherReading() {
        try (SnapshotIndex index = index(letters(3_000, 700, ""), of(8 << 20), of(0))) {
            assertThat(rows(index, Selection.containing("end2999")))
                    .extracting(Row::id)
                    .containsExactly("m2999");
            assertThat(readings).isPositive();
        }
    }

    @Test
    void aQueueTooLongForTheHeapIsRefusedBeforeItIsRead() {
        try (SnapshotIndex index = new SnapshotIndex("q", of(64 << 20), of(0), visitor -> {})) {
            assertThatThrownBy(() -> index.expect(2_000_000))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("-Xmx");
        }
    }

    /** What the links of those files say. */
    private static List<String> openFilesWith(String text) throws IOException {
        List<String> found = new ArrayList<>();
        try (Stream<Path> links = Files.list(OPEN_FILES)) {
            for (Path link : links.toList()) {
                try {
                    String name = Files.readSymbolicLink(link).toString();
                    if (name.contains("secondwind-snapshot-")
                            && Files.readString(link, StandardCharsets.ISO_8859_1)
                                    .contains(text)) {
                        found.add(name);
                    }
                } catch (NoSuchFileException closedMeanwhile) {
                    // Other tests open and close files too.
                }
            }
        }
        return found;
    }
}
