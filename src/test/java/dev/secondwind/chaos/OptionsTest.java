package dev.secondwind.chaos;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OptionsTest {

    @Test
    void theProductionProfileAddsItsFaultsToTheOthers() {
        assertThat(Options.parse("--production").kinds()).containsExactly(Fault.values());
        assertThat(Options.parse().kinds()).contains(Fault.KILL_LEADER).doesNotContain(Fault.PAUSE);
    }

    @Test
    void aKeyedRunHasEveryFaultWithOrderedByOrWithout() {
        Options with = Options.parse("--keyed");
        Options without = Options.parse("--keyed", "--without-ordered-by");

        assertThat(with.kinds()).containsExactly(Fault.values()).isEqualTo(without.kinds());
        assertThat(with.orderedBy()).isTrue();
        assertThat(without.orderedBy()).isFalse();
    }

    @Test
    void aSoakKeepsBothProcessesAlive() {
        assertThat(Options.parse("--production", "--soak").kinds())
                .doesNotContain(Fault.KILL_APPLICATION, Fault.RESTART_APPLICATIONS);
    }

    @Test
    void patienceOutlastsTwoOfTheBrokersTimeouts() {
        assertThat(Options.parse("--dead-letter-timeout=180").patience()).isGreaterThan(360);
    }

    @ParameterizedTest
    @CsvSource({
        "--production --stock, which --stock cannot do",
        "--keyed --stock, which --stock cannot do",
        "--without-ordered-by, needs --keyed",
        "--kinds=pause, --kinds must be one of",
        "--starter=docs, jar or its folder of classes",
        "--dead-letter-timeout=0, from 1 to 600"
    })
    void badInputIsNamed(String line, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Options.parse(line.split(" ", -1)))
                .withMessageContaining(message);
    }
}
