package dev.secondwind.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each check has to be able to fail. */
class CheckerTest {

    private static final long POISON = LongStream.iterate(0, n -> n + 1)
            .filter(n -> Workload.fate(1, n) == Workload.Fate.POISON)
            .findFirst()
            .orElseThrow();

    @ParameterizedTest
    @CsvSource({
        "'1@0 2@300 3@1300 parked alerted witnessed',",
        "'1@0 1@5 2@300 2@305 3@1300 parked parked alerted witnessed',",
        "'1@0 2@300 3@1300 alerted witnessed', lost",
        "'1@0 2@300 3@1300 parked alerted', missed by the other group",
        "'1@0 2@300 3@1300 parked alerted leaked', retries seen by the other group",
        "'1@0 2@298 3@1300 parked alerted witnessed', retried early",
        "'1@0 3@1300 parked alerted witnessed', retried early",
        "'1@0 2@300 3@1300 4@9000 parked alerted witnessed', past the last attempt",
        "'1@0 2@300 parked alerted witnessed', parked before the last attempt",
        "'1@0 2@300 3@1300 parked witnessed', parked without an alert"
    })
    void aStoryBreaksExactlyTheExpectedGuarantee(String story, String expected) {
        Checker checker = new Checker(1, true);
        checker.accept(new Event(Event.Type.CONFIRMED, 0, POISON, 0));
        for (String step : story.split(" ", -1)) {
            switch (step) {
                case "parked" -> checker.parked(POISON);
                case "alerted" -> checker.accept(new Event(Event.Type.ALERTED, 0, POISON, 0));
                case "witnessed" -> checker.witnessed(POISON, Set.of("secondwind-born-at"));
                case "leaked" -> checker.witnessed(POISON, Set.of("secondwind-attempt"));
                default ->
                    checker.accept(new Event(
                            Event.Type.FAILED, Long.parseLong(step.substring(2)), POISON, step.charAt(0) - '0'));
            }
        }

        Map<String, List<Long>> broken = checker.violations();
        broken.values().removeIf(List::isEmpty);
        assertThat(broken).isEqualTo(expected == null ? Map.of() : Map.of(expected, List.of(POISON)));
    }

    @ParameterizedTest
    @CsvSource({"0, true", "2, false"})
    void aSoakFailsOnASteadyLeak(int leakPerReading, boolean flat) {
        Readings readings = new Readings();
        IntStream.range(0, 30).forEach(i -> readings.add("threads, simple", 40 + i % 3 + (long) i * leakPerReading));

        assertThat(readings.report(line -> {})).isEqualTo(flat);
    }
}
