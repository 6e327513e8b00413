package dev.secondwind.alert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.control.ControlMessage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class EvictionCountsTest {

    private static final String DLQ = "dead letters=é";

    @Property(tries = 100)
    void instancesAgreeWhateverTheOrderAndNumberOfTheirNotes(
            @ForAll @IntRange(min = 1, max = 40) int deletions, @ForAll long seed) {
        Random random = new Random(seed);
        List<EvictionCounts> instances =
                Stream.generate(EvictionCounts::new).limit(3).toList();
        List<ControlMessage> notes = new ArrayList<>();
        for (int i = 0; i < deletions; i++) {
            EvictionCounts instance = instances.get(random.nextInt(3));
            // The clock jumps both ways.
            instance.add(DLQ, "expired", Instant.ofEpochSecond(random.nextInt(10)));
            notes.add(ControlMessage.read(instance.toMessage().raw()));
            instances.get(random.nextInt(3)).merge(notes.get(random.nextInt(notes.size())));
        }

        for (EvictionCounts instance : instances) {
            Collections.shuffle(notes, random);
            notes.forEach(instance::merge);

            assertThat(instance.totals(DLQ)).extracting(EvictionTotal::count).containsExactly((long) deletions);
            assertThat(instance.retain(Instant.EPOCH.plus(EvictionCounts.REMEMBERED)))
                    .isTrue();
            assertThat(instance.retain(Instant.ofEpochSecond(10).plus(EvictionCounts.REMEMBERED)))
                    .isFalse();
        }
    }
}
