package dev.secondwind.policy;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.Verdict;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.NamePatterns;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.listener.adapter.ReplyFailureException;

class DecisionPropertiesTest {

    @Provide
    Arbitrary<Throwable> failures() {
        Arbitrary<Throwable> plain = Arbitraries.<Supplier<Throwable>>of(
                        IOException::new,
                        ClassCastException::new,
                        () -> new ImmediateRequeueAmqpException(""),
                        () -> Verdict.retry(""))
                .map(Supplier::get);
        return Arbitraries.oneOf(
                plain,
                plain.map(IllegalStateException::new),
                Arbitraries.longs().map(seconds -> Verdict.retryAfter(Duration.ofSeconds(seconds), "")));
    }

    @Property
    void whateverFailsAttemptsAreBoundedAndNoRetryFallsAfterTheDeadline(
            @ForAll("failures") Throwable failure,
            @ForAll @IntRange(min = 1, max = 8) int attempt,
            @ForAll @LongRange(min = -5, max = 99_000) long millisLeft) {
        RetryRules policy = new RetryRules(Schedule.DEFAULT, false, List.of(), null, Schedule.LONGEST_DELAY);

        Decision decision = policy.decide(attempt, failure, RetryRules.verdictIn(failure), millisLeft);

        assertThat(decision).isNotInstanceOf(Decision.Discard.class);
        if (decision instanceof Decision.Retry retry) {
            assertThat(attempt).isLessThanOrEqualTo(3);
            assertThat(retry.delay().toMillis()).isBetween(0L, millisLeft);
        }
    }

    @Property
    void workThatIsDoneIsParkedWhateverFailedInItsReplyAndWhateverTheRulesSay(
            @ForAll("failures") Throwable cause, @ForAll @IntRange(min = 1, max = 8) int attempt) {
        RetryRules policy = new RetryRules(
                Schedule.DEFAULT,
                false,
                List.of(new ExceptionRule(Exception.class, Schedule.DEFAULT)),
                null,
                Schedule.LONGEST_DELAY);

        Throwable failure =
                Causes.unwrap(new CompletionException(new ReplyFailureException("the reply's text", null, cause)));

        assertThat(policy.decide(attempt, failure, RetryRules.verdictIn(failure), Long.MAX_VALUE))
                .isEqualTo(new Decision.Park(Decision.Reason.FATAL));
        assertThat(policy.isTransient(failure)).isFalse();
        assertThat(StackTraces.render(failure)).doesNotContain("the reply's text");
    }

    @Property
    void exponentialDelaysNeverShrinkOrPassTheirMaximum(
            @ForAll @IntRange(min = 1, max = 5_000) int initial,
            @ForAll @IntRange(min = 10, max = 99) int tenths,
            @ForAll @IntRange(min = 1, max = 1_000) int retries) {
        List<Duration> delays = Schedule.exponential(
                        Duration.ofMillis(initial), tenths / 10.0, Duration.ofHours(1), retries)
                .delays();

        assertThat(delays)
                .hasSize(retries)
                .isSorted()
                .startsWith(Duration.ofMillis(initial))
                .allMatch(delay -> delay.compareTo(Duration.ofHours(1)) <= 0);
    }

    @Property
    void hopsReachAnyTimeNeverEarlyAndLessThanTheLastHopLate(
            @ForAll @LongRange(min = 1, max = 86_400_000) long millis) {
        Route route = new Route("q", "g", NamePatterns.DEFAULT, List.of());
        Map<String, Long> ttls = route.declarations().stream()
                .flatMap(part -> part instanceof Declaration.OnDemand hop ? Stream.of(hop.queue()) : Stream.empty())
                .filter(hop -> hop.arguments().containsKey(Arguments.TTL))
                .collect(Collectors.toMap(
                        Declaration.OfQueue::name, hop -> (Long) hop.arguments().get(Arguments.TTL)));
        long left = millis;
        int hops = 0;

        for (; left > 0; hops++) {
            left -= requireNonNull(ttls.get(route.hop(Duration.ofMillis(left)).queue()));
        }

        assertThat(left).isGreaterThan(-250);
        assertThat(hops).isLessThan(60);
    }

    @Property
    void anOpenBreakerCountsOneFailureARoundAndTheFirstSuccessClosesIt(
            @ForAll @IntRange(min = 1, max = 50) int window, @ForAll @IntRange(min = 1, max = 30) int rounds) {
        Breaker breaker = new Breaker(new Breaker.Limits(window, 0.9, Duration.ofSeconds(1)));
        int counted = 0;

        for (int round = 0; round <= rounds; round++, breaker.probe()) {
            while (breaker.state() != Breaker.State.OPEN) {
                counted += breaker.failed() ? 1 : 0;
            }
        }
        breaker.succeeded();

        assertThat(counted).isEqualTo(window + rounds);
        assertThat(breaker.state()).isEqualTo(Breaker.State.CLOSED);
    }

    @Property
    void aBreakerStaysClosedWhileEveryFifthAttemptSucceeds(@ForAll @Size(max = 500) List<Boolean> fails) {
        Breaker breaker = new Breaker(new Breaker.Limits(20, 0.9, Duration.ofSeconds(1)));

        for (int i = 0; i < fails.size(); i++) {
            if (i % 5 != 0 && (fails.get(i) || i % 2 == 0)) {
                breaker.failed();
            } else {
                breaker.succeeded();
            }
            assertThat(breaker.state()).isEqualTo(Breaker.State.CLOSED);
        }
    }
}
