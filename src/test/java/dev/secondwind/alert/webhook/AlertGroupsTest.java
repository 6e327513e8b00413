package dev.secondwind.alert.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.Message;

class AlertGroupsTest {

    private static final long SECOND = Duration.ofSeconds(1).toNanos();

    private static AlertGroups groups() {
        return new AlertGroups(Duration.ofSeconds(10), Duration.ofMinutes(5));
    }

    private static DeadLetter letter(String exception) {
        return new DeadLetter(
                "q", new Message(new byte[0]), "exhausted", exception, "", "", "", "", Instant.EPOCH, List.of());
    }

    @Test
    void tenThousandLikeFailuresAreOneAlertAndTheNextWaitsForTheInterval() {
        AlertGroups groups = groups();
        long unfinished = IntStream.range(0, 10_000).mapToObj(i -> groups.add(letter("a.B"), i)).toList().stream()
                .filter(future -> !future.isDone())
                .count();

        assertThat(unfinished).isOne();
        assertThat(groups.take(9 * SECOND, false)).isNull();
        assertThat(groups.take(10 * SECOND, false).tally().count()).isEqualTo(10_000);
        assertThat(groups.add(letter("a.B"), 11 * SECOND)).isNotDone();
        assertThat(groups.take(309 * SECOND, false)).isNull();
        assertThat(groups.take(310 * SECOND, false).tally().count()).isOne();
    }

    @Test
    void aHeaderCannotPutMarkupIntoAChat() {
        assertThat(AlertGroup.Kind.of(letter("<!channel> @all\n[a](b)")).exception())
                .isEqualTo("__channel_ _all _a__b_");
    }

    /** A step of 0 or more adds that kind; below that, time passes and a post fails or succeeds. */
    @Property
    void everyLetterIsCountedOnceAndFewStayUnfinished(
            @ForAll @Size(max = 300) List<@IntRange(min = -10, max = 40) Integer> steps) {
        AlertGroups groups = groups();
        List<CompletableFuture<Void>> letters = new ArrayList<>();
        long now = 0;
        long reported = 0;
        for (int step : steps) {
            AlertGroups.Batch batch = step < 0 ? groups.take(now, false) : null;
            if (step >= 0) {
                letters.add(groups.add(letter("E" + step), now));
            } else if (batch != null && step % 2 == 0) {
                letters.add(groups.add(letter(batch.tally().kind().exception()), now));
                groups.putBack(batch, now);
            } else if (batch != null) {
                reported += accept(batch);
            }
            now += Math.max(0, -step) * SECOND * 5;
            assertThat(letters.stream().filter(letter -> !letter.isDone()).count())
                    .isBetween(Math.min(1, letters.size() - reported), AlertGroups.MOST_KINDS_PER_QUEUE + 1L);
        }
        for (AlertGroups.Batch batch; (batch = groups.take(now, true)) != null; ) {
            reported += accept(batch);
        }
        assertThat(reported).isEqualTo(letters.size());
        assertThat(letters).allMatch(CompletableFuture::isDone);
    }

    private static long accept(AlertGroups.Batch batch) {
        batch.latest().complete(null);
        return batch.tally().count();
    }
}
