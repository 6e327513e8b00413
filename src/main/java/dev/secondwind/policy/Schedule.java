package dev.secondwind.policy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The wait before each retry. A message gets one delivery more than there are delays. */
public record Schedule(List<Duration> delays) {

    /** Below the 49 days that every supported broker accepts as a TTL. */
    public static final Duration LONGEST_DELAY = Duration.ofDays(45);

    public static final int MOST_RETRIES = 1_000;
    private static final Schedule NONE = new Schedule(List.of());
    public static final Schedule DEFAULT = parse(List.of("5s, 10s, 20s"));

    private static final String ROCKETMQ = "10s, 30s, 1m, 2m, 3m, 4m, 5m, 6m, 7m, 8m, 9m, 10m, 20m, 30m, 1h, 2h";

    public Schedule {
        delays = List.copyOf(delays);
    }

    /** Reads a list whose items may hold commas, or the name of a preset. */
    public static Schedule parse(List<String> typed) {
        List<String> items = typed.stream()
                .flatMap(item -> Stream.of(item.split(",", -1)))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .limit(MOST_RETRIES + 1)
                .toList();
        if (items.isEmpty()) {
            throw new IllegalArgumentException("it is empty. List the delays, as in 5s, 10s, 20s, or write none");
        }
        if (items.size() > MOST_RETRIES) {
            throw new IllegalArgumentException("it has too many delays. The limit is " + MOST_RETRIES);
        }
        if (items.size() == 1 && items.get(0).equalsIgnoreCase("none")) {
            return NONE;
        }
        if (items.size() == 1 && items.get(0).equalsIgnoreCase("rocketmq")) {
            return parse(List.of(ROCKETMQ));
        }
        return new Schedule(
                items.stream().map(item -> Durations.parse(item, LONGEST_DELAY)).toList());
    }

    /** @param maximum null for none */
    public static Schedule exponential(Duration initial, double multiplier, @Nullable Duration maximum, int retries) {
        Assert.isTrue(maximum == null || maximum.compareTo(initial) >= 0, "it is below the initial delay. Raise it");
        List<Duration> delays = new ArrayList<>();
        for (int retry = 0; retry < retries; retry++) {
            double millis = Math.min(
                    initial.toMillis() * Math.pow(multiplier, retry),
                    maximum == null ? Double.MAX_VALUE : (double) maximum.toMillis());
            Assert.isTrue(
                    millis <= (double) LONGEST_DELAY.toMillis(),
                    () -> "without it, the delays grow past the limit of " + Durations.name(LONGEST_DELAY)
                            + ". Set it");
            delays.add(Duration.ofMillis(Math.round(millis)));
        }
        return new Schedule(delays);
    }

    /** The wait after the given attempt failed, or null if that was the last. */
    @Nullable
    Duration after(int attempt) {
        return attempt <= delays.size() ? delays.get(attempt - 1) : null;
    }

    public Duration total() {
        return delays.stream().reduce(Duration.ZERO, Duration::plus);
    }

    @Override
    public String toString() {
        return delays.isEmpty() ? "none" : delays.stream().map(Durations::name).collect(Collectors.joining(", "));
    }
}
