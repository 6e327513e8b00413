package dev.secondwind.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RateLimitedLogTest {

    private final List<String> lines = new ArrayList<>();
    private final Deque<Runnable> windowEnds = new ArrayDeque<>();
    private final RateLimitedLog storm = new RateLimitedLog(lines::add, windowEnds::add);

    private void log(String kind, int times) {
        IntStream.range(0, times).forEach(i -> storm.log(kind, () -> kind, () -> "trace"));
    }

    @Test
    void eachKindGetsOneTraceAFewLinesAndACount() {
        log("timeouts", 20_000);
        log("refusals", 1);
        windowEnds.forEach(Runnable::run);
        log("timeouts", 1);

        assertThat(lines)
                .containsExactly(
                        "timeouts\ntrace",
                        "timeouts",
                        "timeouts",
                        "timeouts",
                        "timeouts",
                        "refusals\ntrace",
                        "19995 more timeouts in the last 10 s",
                        "timeouts");
    }

    @Test
    void endlessKindsAreCountedTogether() {
        IntStream.range(0, 5_000).forEach(i -> log("kind " + i, 1));
        windowEnds.forEach(Runnable::run);

        assertThat(lines).hasSize(1_006).endsWith("3995 more events of other kinds in the last 10 s");
    }
}
