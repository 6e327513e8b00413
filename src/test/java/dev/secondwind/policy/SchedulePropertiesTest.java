package dev.secondwind.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SchedulePropertiesTest {

    @Provide
    Arbitrary<Duration> delays() {
        return Arbitraries.of(1L, 1_000L, 60_000L, 3_600_000L, 86_400_000L)
                .flatMap(unit -> Arbitraries.longs()
                        .between(0, Schedule.LONGEST_DELAY.toMillis() / unit)
                        .map(count -> Duration.ofMillis(count * unit)));
    }

    @Provide
    Arbitrary<List<Duration>> schedules() {
        return delays().list().ofMinSize(1).ofMaxSize(30);
    }

    @Property
    void aDelayIsReadBackFromItsNameAndFromIso(@ForAll("delays") Duration delay) {
        String name = Durations.name(delay);

        assertThat(List.of(name, name.toUpperCase(Locale.ROOT), " " + name + " ", delay.toString()))
                .allMatch(
                        typed -> Durations.parse(typed, Schedule.LONGEST_DELAY).equals(delay));
    }

    @ParameterizedTest
    @CsvSource({
        "600, 600ms",
        "1500, 1500ms",
        "90000, 90s",
        "120000, 2m",
        "3600000, 1h",
        "90000000, 25h",
        "172800000, 2d"
    })
    void namesUseTheLargestWholeUnit(long millis, String name) {
        assertThat(Durations.name(Duration.ofMillis(millis))).isEqualTo(name);
    }

    @Property(tries = 2_000)
    void anyTextIsADelayWithinTheLimitOrIsRefusedWithASentence(
            @ForAll @Chars({'0', '1', '9', '.', '-', ' ', 's', 'm', 'd', 'P', 'T'}) @StringLength(max = 6)
                    String typed) {
        try {
            assertThat(Durations.parse(typed, Schedule.LONGEST_DELAY)).isBetween(Duration.ZERO, Schedule.LONGEST_DELAY);
        } catch (IllegalArgumentException refusal) {
            assertThat(refusal).hasMessageStartingWith("'");
        }
    }

    @Property
    void aScheduleGivesEachDelayInTurnAndThenNone(@ForAll("schedules") List<Duration> delays) {
        Schedule schedule = Schedule.parse(delays.stream().map(Durations::name).toList());

        assertThat(IntStream.rangeClosed(1, delays.size()).mapToObj(schedule::after))
                .isEqualTo(delays);
        assertThat(schedule.after(delays.size() + 1)).isNull();
        assertThat(schedule.after(Integer.MAX_VALUE)).isNull();
    }
}
