package dev.secondwind.envelope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.FailedAttempt;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

/** What exceptions become in headers and logs. */
class FailureTextTest {

    @Provide
    Arbitrary<String> texts() {
        return Arbitraries.of("a", "\t", "\n", "\r", "\u001b[31m", "\u202e", "\u2028", "😀", "語".repeat(400))
                .list()
                .ofMaxSize(12)
                .map(parts -> String.join("", parts));
    }

    @Provide
    Arbitrary<List<String>> messages() {
        return texts().list().ofMinSize(1).ofMaxSize(45);
    }

    @Property
    void aLineIsShortPlainAndWellFormed(@ForAll("texts") String text, @ForAll @IntRange(max = 40) int limit) {
        String line = SafeText.line(text, limit);

        assertThat(line).hasSizeLessThanOrEqualTo(limit).doesNotContainPattern("[\\p{Cc}\\p{Cf}\\p{Zl}]");
        assertThat(new String(line.getBytes(UTF_8), UTF_8)).isEqualTo(line);
        assertThat(SafeText.line(line, limit)).isEqualTo(line);
    }

    @Property(tries = 100)
    void aHistoryKeepsItsFirstAndItsLatestAttempts(
            @ForAll("messages") List<String> messages, @ForAll("texts") String name) {
        String history = "";
        int count = messages.size();
        for (int i = 0; i < count; i++) {
            history = FailureHistory.append(
                    history, i + 1, i, new ApplicationInstance(name, name), new IllegalStateException(messages.get(i)));
        }

        assertThat(history).hasSizeLessThan(15_000);
        assertThat(FailureHistory.parse(history))
                .extracting(FailedAttempt::attempt)
                .isEqualTo(IntStream.rangeClosed(1, count)
                        .filter(attempt -> attempt == 1 || attempt > count - 19)
                        .boxed()
                        .toList());
    }

    @Property
    void aDamagedHistoryStillTakesTheNextAttempt(@ForAll("texts") String damaged) {
        String history = FailureHistory.append(
                damaged, 7, 0, new ApplicationInstance("app", "host"), new IllegalStateException("why"));

        assertThat(FailureHistory.parse(history))
                .containsExactly(
                        new FailedAttempt(7, Instant.EPOCH, "app", "host", "java.lang.IllegalStateException", "why"));
    }

    @Property(tries = 100)
    void aTraceIsBoundedAndNamesTheRootCause(
            @ForAll("messages") List<String> messages, @ForAll @IntRange(max = 500) int depth) {
        Throwable failure = new ArithmeticException("the root");
        for (String message : messages.subList(0, Math.min(30, messages.size()))) {
            failure = new IllegalStateException(message, failure);
            StackTraceElement[] frames = new StackTraceElement[depth];
            Arrays.fill(frames, new StackTraceElement("Type", message, "Type.java", 1));
            failure.setStackTrace(frames);
            failure.addSuppressed(new IllegalStateException(message));
        }

        assertThat(StackTraces.render(failure))
                .hasSizeLessThan(16_000)
                .contains("ArithmeticException: the root")
                .doesNotContain("\u001b", "\r");
    }
}
