package dev.secondwind.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In a history, "a0" is the first message of key a. A message with no step after it is called and succeeds. */
class KeyOrderCheckerTest {

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a0 a1 a2",
                "a0:fails b0 b1 a0 a1",
                "a0:begins b0 a0:succeeds a1",
                // Repeats, after a crash or from the producer.
                "a0 a1 a2 a0 a1 a2 a3",
                "a0 a1 a0:fails a2",
                // The replay of a dead letter comes after its followers.
                "a0:exhausts a1 a2 a0:parked a0",
                // The last attempt was never acked, and came again.
                "a0:exhausts a0 a1"
            })
    void theseKeepOrder(String history) {
        assertThat(told(history).violations()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "a1 a0, a1",
        "a0 a2, a2",
        "a0:fails a1 a0, a1",
        "a0:fails a1:fails a0 a1, a1",
        "a0:begins a1:begins a0:succeeds a1:succeeds, a1",
        "a0:fails a1 a0:exhausts a0:parked, a1",
        "a0:exhausts a1 a0, a1",
        "a0:fails b0:fails b1 a1 a0 b0, a1 b1"
    })
    void aMessageThatOvertakesIsNamed(String history, String overtakers) {
        assertThat(told(history).violations())
                .isEqualTo(Stream.of(overtakers.split(" ", -1))
                        .map(KeyOrderCheckerTest::number)
                        .toList());
    }

    @Test
    void itCountsTheChancesToOvertake() {
        assertThat(told("a0:fails a1:sent a0:exhausts a0:parked a1 a2:sent b0 b1:sent")
                        .figures())
                .containsEntry("keys", 2L)
                .containsEntry("sent just behind a waiting retry", 1L)
                .containsEntry("called after a parked message", 1L);
    }

    @Test
    void aKeyBelongsToOneProcess() {
        assertThat(Workload.key(number("a7")))
                .isEqualTo(Workload.key(number("a0")))
                .isNotIn(
                        List.of(Workload.key(number("b7")), Workload.key(number("a7") + Workload.NUMBERS_PER_PROCESS)));
    }

    private static long number(String name) {
        return Workload.NUMBERS_PER_PROCESS
                + (name.charAt(0) - 'a')
                + (long) (name.charAt(1) - '0') * Workload.KEY_STEP;
    }

    private static KeyOrderChecker told(String history) {
        Set<Long> parked = new HashSet<>();
        KeyOrderChecker checker = new KeyOrderChecker(parked::contains);
        for (String step : history.split(" ", -1)) {
            long number = number(step);
            switch (step.substring(2)) {
                case "" -> tell(checker, number, 1, Event.Type.CALLED, Event.Type.SUCCEEDED);
                case ":begins" -> tell(checker, number, 1, Event.Type.CALLED);
                case ":succeeds" -> tell(checker, number, 1, Event.Type.SUCCEEDED);
                case ":fails" -> tell(checker, number, 1, Event.Type.CALLED, Event.Type.FAILED);
                case ":exhausts" -> tell(checker, number, Workload.MOST_ATTEMPTS, Event.Type.CALLED, Event.Type.FAILED);
                case ":sent" -> tell(checker, number, 0, Event.Type.CONFIRMED);
                case ":parked" -> parked.add(number);
                default -> throw new IllegalArgumentException(step);
            }
        }
        return checker;
    }

    private static void tell(KeyOrderChecker checker, long number, int attempt, Event.Type... types) {
        Stream.of(types).forEach(type -> checker.accept(new Event(type, 0, number, attempt)));
    }
}
