package dev.secondwind.journal.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.MessageTrace.EventType;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.format.WriterIdentity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class ReasoningTest {

    private static final WriterIdentity SOURCE = new WriterIdentity("i", "app", "host");

    /** Confirms come late, batches come twice, and instances write in any order. */
    @Property
    void theLastAttemptDecidesHoweverTheEventsArrive(
            @ForAll @Size(min = 1, max = 6) List<@IntRange(max = 3) Integer> gaps,
            @ForAll @IntRange(max = 50) int confirmDelay,
            @ForAll("endings") Status ending,
            @ForAll Random random) {
        List<JournalEvent> events = new ArrayList<>();
        long at = 1_000;
        for (int attempt = 1; attempt <= gaps.size(); attempt++) {
            at += gaps.get(attempt - 1);
            Status outcome = attempt == gaps.size() ? ending : Status.RETRYING;
            boolean retry = outcome == Status.RETRYING;
            events.add(new JournalEvent(
                    outcome == Status.CONSUMED ? EventType.CONSUMED : EventType.FAILED,
                    "m",
                    at,
                    null,
                    "q",
                    attempt,
                    1,
                    retry ? at : 0,
                    null));
            if (outcome != Status.CONSUMED && outcome != Status.UNKNOWN) {
                EventType settled = retry ? EventType.RETRY_SCHEDULED : EventType.valueOf(outcome.name());
                events.add(new JournalEvent(settled, "m", at + confirmDelay, null, "q", attempt, -1, 0, null));
            }
        }
        int distinct = events.size();
        events.add(events.get(random.nextInt(distinct)));
        Collections.shuffle(events, random);
        Timeline timeline = new Timeline();
        events.forEach(event -> timeline.add(SOURCE, event));

        assertThat(timeline.steps()).hasSize(distinct);
        assertThat(new GroupStatuses(timeline.steps(), queue -> null, queue -> false, at).of(new TreeMap<>()))
                .extracting(GroupStatus::status)
                .containsExactly(ending);
    }

    @Provide
    Arbitrary<Status> endings() {
        return Arbitraries.of(Status.CONSUMED, Status.RETRYING, Status.DEAD_LETTERED, Status.DISCARDED, Status.UNKNOWN);
    }

    @Property
    void eachOffsetIsReadOnce(@ForAll @Size(max = 20) List<@Size(2) List<@IntRange(max = 60) Integer>> stretches) {
        OffsetRanges offsets = new OffsetRanges();
        BitSet asked = new BitSet();
        List<Integer> read = new ArrayList<>();
        for (List<Integer> stretch : stretches) {
            IntStream.rangeClosed(stretch.get(0), stretch.get(1)).forEach(asked::set);
            offsets.add(stretch.get(0), stretch.get(1))
                    .forEach(range -> IntStream.rangeClosed((int) range.from(), (int) range.to())
                            .forEach(read::add));
        }

        assertThat(read)
                .containsExactlyInAnyOrderElementsOf(asked.stream().boxed().toList());
    }

    @Property
    void anIdTellsWhenItWasMade(@ForAll @IntRange int seconds) {
        assertThat(MessageIds.madeAt(MessageIds.at(seconds * 1_000L))).isEqualTo(Instant.ofEpochSecond(seconds));
    }
}
