package dev.secondwind.chaos;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Judges a run by what the producers and listeners wrote down and by what a bare client finds in the queues. It takes
 * nothing from the starter's own log, journal or meters.
 */
final class Checker {

    /** The broker keeps time in whole milliseconds. */
    private static final long CLOCK_STEP = 1;

    private static final class Story {
        boolean confirmed;
        boolean alerted;
        boolean witnessed;
        int successes;
        int parked;
        final List<Event> calls = new ArrayList<>(1);

        /** By a replay, or as a duplicate that was slow. */
        boolean beganAgain() {
            long exhausted = calls.stream()
                    .filter(call -> call.type() == Event.Type.FAILED && call.attempt() == Workload.MOST_ATTEMPTS)
                    .mapToLong(Event::at)
                    .min()
                    .orElse(Long.MAX_VALUE);
            return calls.stream().anyMatch(call -> call.attempt() == 1 && call.at() > exhausted);
        }

        boolean isLost() {
            return confirmed && successes + parked == 0;
        }
    }

    private final long seed;
    private final boolean retriesInBroker;
    private final Map<Long, Story> stories = new HashMap<>();
    private final List<Long> leaked = new ArrayList<>();
    private long events;
    private int replays;

    /** @param retriesInBroker false for stock Spring, which has no attempt count, delay queue or alert to check */
    Checker(long seed, boolean retriesInBroker) {
        this.seed = seed;
        this.retriesInBroker = retriesInBroker;
    }

    void accept(Event event) {
        events++;
        switch (event.type()) {
            case CONFIRMED -> story(event.number()).confirmed = true;
            case ALERTED -> story(event.number()).alerted = true;
            case SUCCEEDED, FAILED -> {
                Story story = story(event.number());
                story.calls.add(event);
                story.successes += event.type() == Event.Type.SUCCEEDED ? 1 : 0;
            }
            case REPLAY_STARTED -> replays++;
            default -> {}
        }
    }

    void parked(long number) {
        events++;
        story(number).parked++;
    }

    void witnessed(long number, Set<String> headers) {
        events++;
        story(number).witnessed = true;
        if (headers.stream()
                .anyMatch(name -> (name.startsWith("secondwind-") && !name.startsWith("secondwind-born-"))
                        || name.equals("x-death"))) {
            leaked.add(number);
        }
    }

    /** Grows with everything that is heard, so it tells whether the system still moves. */
    long events() {
        return events;
    }

    /** The messages that break each guarantee. */
    Map<String, List<Long>> violations() {
        Map<String, List<Long>> all = new LinkedHashMap<>();
        all.put("lost", where((number, story) -> story.isLost()));
        all.put(
                "missed by the other group",
                where((number, story) ->
                        story.confirmed && !story.witnessed && Workload.fate(seed, number) != Workload.Fate.FINE));
        all.put("retries seen by the other group", leaked);
        if (retriesInBroker) {
            all.put(
                    "retried early",
                    where((number, story) ->
                            story.calls.stream().anyMatch(call -> lateness(story, call) < -CLOCK_STEP)));
            all.put(
                    "past the last attempt",
                    where((number, story) ->
                            story.calls.stream().anyMatch(call -> call.attempt() > Workload.MOST_ATTEMPTS)));
            all.put(
                    "parked before the last attempt",
                    where((number, story) -> story.parked > 0
                            && story.calls.stream()
                                    .noneMatch(call -> call.type() == Event.Type.FAILED
                                            && call.attempt() >= Workload.MOST_ATTEMPTS)));
            all.put("parked without an alert", where((number, story) -> story.parked > 0 && !story.alerted));
        }
        return all;
    }

    /** Whether waiting longer could still mend a violation. */
    boolean isWaiting() {
        Map<String, List<Long>> all = violations();
        return Stream.of("lost", "missed by the other group", "parked without an alert")
                .anyMatch(name -> !all.getOrDefault(name, List.of()).isEmpty());
    }

    long confirmed() {
        return stories.values().stream().filter(story -> story.confirmed).count();
    }

    Map<String, Long> figures() {
        Map<String, Long> figures = new LinkedHashMap<>();
        figures.put("confirmed", confirmed());
        figures.put("  handled", (long)
                where((number, story) -> story.confirmed && story.successes > 0).size());
        figures.put("  only in the DLQ", (long)
                where((number, story) -> story.confirmed && story.successes == 0 && story.parked > 0)
                        .size());
        figures.put(
                "listener calls",
                stories.values().stream().mapToLong(story -> story.calls.size()).sum());
        figures.put(
                "most calls for one message",
                stories.values().stream()
                        .mapToLong(story -> story.calls.size())
                        .max()
                        .orElse(0));
        figures.put(
                "duplicates",
                stories.values().stream()
                        .mapToLong(story -> Math.max(0, story.successes + story.parked - 1))
                        .sum());
        figures.put("replays started", (long) replays);
        figures.put("begun again after parking", (long)
                where((number, story) -> story.beganAgain()).size());
        figures.put(
                "latest retry, ms past due",
                stories.values().stream().mapToLong(Checker::latest).max().orElse(0));
        return figures;
    }

    /** Only the first call of each attempt is surely the answer to the first failure before it. */
    private static long latest(Story story) {
        return story.calls.stream()
                .filter(call -> call.attempt() > 1)
                .collect(Collectors.toMap(Event::attempt, call -> lateness(story, call), Math::min))
                .values()
                .stream()
                .reduce(0L, Math::max);
    }

    /** Counted from the first failure of the attempt before. A retry that no failure explains is as early as can be. */
    private static long lateness(Story story, Event call) {
        if (call.attempt() == 1 || call.attempt() > Workload.MOST_ATTEMPTS) {
            return 0;
        }
        return story.calls.stream()
                .filter(earlier -> earlier.type() == Event.Type.FAILED && earlier.attempt() == call.attempt() - 1)
                .mapToLong(earlier -> call.at()
                        - earlier.at()
                        - Workload.DELAYS.get(earlier.attempt() - 1).toMillis())
                .max()
                .orElse(Long.MIN_VALUE);
    }

    private List<Long> where(java.util.function.BiPredicate<Long, Story> test) {
        return stories.entrySet().stream()
                .filter(entry -> test.test(entry.getKey(), entry.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    private Story story(long number) {
        return stories.computeIfAbsent(number, key -> new Story());
    }
}
