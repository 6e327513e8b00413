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

    private static final long POISON = first(Workload.Behaviour.POISON, 1);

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
        "'1@0 alerted 1@50 2@350 succeeded witnessed', parked before the last attempt",
        "'1@0 2@300 3@1300 parked witnessed', parked without an alert",
        "'1@0 2@300 3@1300 parked succeeded witnessed', parked without an alert",
        "'1@0 2@300 3@1300 parked redelivered witnessed',"
    })
    void aStoryBreaksExactlyTheExpectedGuarantee(String history, String expected) {
        assertBreaks(POISON, history, expected);
    }

    @ParameterizedTest
    @CsvSource({
        "succeeded,",
        "succeeded succeeded,",
        "'', lost",
        "parked alerted, 'healthy, but parked'",
        "succeeded parked alerted, 'healthy, but parked'",
        // A replay has since taken it out of the DLQ.
        "alerted succeeded, 'healthy, but parked'"
    })
    void aHealthyMessageOfEitherQueueIsHandledAndNeverParked(String history, String expected) {
        assertBreaks(first(Workload.Behaviour.FINE, 1), history, expected);
        assertBreaks(first(Workload.Behaviour.FINE, -1), history, expected);
    }

    @ParameterizedTest
    @CsvSource({
        "1@0, '1 to be handled or parked, 1 to reach the other group'",
        "1@0 2@300 3@1300 parked witnessed, 1 to be alerted",
        "1@0 2@300 3@1300 parked alerted witnessed, ''"
    })
    void itSaysWhatItStillWaitsFor(String history, String expected) {
        assertThat(told(POISON, history).outstanding()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"1, 8700", "-1, 0"})
    void onlyTheFastQueueCountsTowardTheLatestRetry(int step, long expected) {
        assertThat(told(first(Workload.Behaviour.POISON, step), "1@0 2@9000").figures())
                .containsEntry("latest retry, ms past due", expected);
    }

    @ParameterizedTest
    @CsvSource({"0, true", "2, false"})
    void aSoakFailsOnASteadyLeak(int leakPerReading, boolean flat) {
        ResourceUsage readings = new ResourceUsage();
        IntStream.range(0, 30).forEach(i -> readings.add("threads, simple", 40 + i % 3 + (long) i * leakPerReading));

        assertThat(readings.report(line -> {})).isEqualTo(flat);
    }

    /** @param step 1 for a message of the fast queue, and -1 for one of the slow queue */
    private static long first(Workload.Behaviour behaviour, int step) {
        return LongStream.iterate(step, n -> n + step)
                .filter(n -> Workload.behaviour(1, n) == behaviour)
                .findFirst()
                .orElseThrow();
    }

    private static void assertBreaks(long number, String history, String expected) {
        Map<String, List<Long>> broken = told(number, history).violations();
        broken.values().removeIf(List::isEmpty);
        assertThat(broken).isEqualTo(expected == null ? Map.of() : Map.of(expected, List.of(number)));
    }

    /** In a history, "2@300" is a failure of the second attempt after 300 ms. */
    private static Checker told(long number, String history) {
        Checker checker = new Checker(1, true);
        checker.accept(new Event(Event.Type.CONFIRMED, 0, number, 0));
        for (String step : history.split(" ", -1)) {
            switch (step) {
                case "" -> {}
                case "succeeded" -> checker.accept(new Event(Event.Type.SUCCEEDED, 9_000, number, 1));
                case "redelivered" -> checker.accept(new Event(Event.Type.SUCCEEDED, 9_000, number, 3));
                case "parked" -> checker.parked(number);
                case "alerted" -> checker.accept(new Event(Event.Type.ALERTED, 0, number, 0));
                case "witnessed" -> checker.witnessed(number, Set.of("secondwind-born-at"));
                case "leaked" -> checker.witnessed(number, Set.of("secondwind-attempt"));
                default ->
                    checker.accept(new Event(
                            Event.Type.FAILED, Long.parseLong(step.substring(2)), number, step.charAt(0) - '0'));
            }
        }
        return checker;
    }
}
