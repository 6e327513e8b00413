package dev.secondwind.chaos;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Judges a run by what the producers and listeners wrote down and by what a bare client finds in the queues. It takes
 * nothing from the starter's own log, journal or meters.
 */
final class Checker {

    /** The broker keeps time in whole milliseconds. */
    private static final long CLOCK_STEP = 1;

    private static final Map<String, String> AWAITED = Map.of(
            "lost", "to be handled or parked",
            "missed by the other group", "to reach the other group",
            "parked without an alert", "to be alerted");

    private static final class MessageHistory {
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

        /** Its last attempt failed, was never acked, and succeeded when it came again. A dead letter of it is a duplicate. */
        boolean succeededOnRedelivery() {
            return calls.stream()
                    .anyMatch(call -> call.type() == Event.Type.SUCCEEDED && call.attempt() == Workload.MOST_ATTEMPTS);
        }

        /** A replay takes a dead letter out of the DLQ, so the alert can be the only trace of it. */
        boolean wasParked() {
            return parked > 0 || alerted;
        }

        boolean isLost() {
            return confirmed && successes + parked == 0;
        }
    }

    private final long seed;
    private final boolean retriesInBroker;
    private final Map<Long, MessageHistory> histories = new HashMap<>();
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
            case CONFIRMED -> history(event.number()).confirmed = true;
            case ALERTED -> history(event.number()).alerted = true;
            case SUCCEEDED, FAILED -> {
                MessageHistory history = history(event.number());
                history.calls.add(event);
                history.successes += event.type() == Event.Type.SUCCEEDED ? 1 : 0;
            }
            case REPLAY_STARTED -> replays++;
            default -> {}
        }
    }

    void parked(long number) {
        events++;
        history(number).parked++;
    }

    void witnessed(long number, Set<String> headers) {
        events++;
        history(number).witnessed = true;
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
        all.put("lost", where((number, history) -> history.isLost()));
        all.put("healthy, but parked", where((number, history) -> history.wasParked() && isHealthy(number)));
        all.put(
                "missed by the other group",
                where((number, history) -> history.confirmed && !history.witnessed && !isHealthy(number)));
        all.put("retries seen by the other group", leaked);
        if (retriesInBroker) {
            all.put(
                    "retried early",
                    where((number, history) ->
                            history.calls.stream().anyMatch(call -> lateness(history, call) < -CLOCK_STEP)));
            all.put(
                    "past the last attempt",
                    where((number, history) ->
                            history.calls.stream().anyMatch(call -> call.attempt() > Workload.MOST_ATTEMPTS)));
            all.put(
                    "parked before the last attempt",
                    where((number, history) -> history.wasParked()
                            && !isHealthy(number)
                            && history.calls.stream()
                                    .noneMatch(call -> call.type() == Event.Type.FAILED
                                            && call.attempt() >= Workload.MOST_ATTEMPTS)));
            all.put(
                    "parked without an alert",
                    where((number, history) ->
                            history.parked > 0 && !history.alerted && !history.succeededOnRedelivery()));
        }
        return all;
    }

    /** The violations that waiting longer could still mend, in words. Empty if there are none. */
    String outstanding() {
        Map<String, List<Long>> all = violations();
        return AWAITED.entrySet().stream()
                .filter(check -> !all.getOrDefault(check.getKey(), List.of()).isEmpty())
                .map(check -> "%,d %s".formatted(all.get(check.getKey()).size(), check.getValue()))
                .sorted()
                .collect(Collectors.joining(", "));
    }

    boolean wasParked(long number) {
        return history(number).wasParked();
    }

    long confirmed() {
        return histories.values().stream().filter(history -> history.confirmed).count();
    }

    Map<String, Long> figures() {
        Map<String, Long> figures = new LinkedHashMap<>();
        figures.put("confirmed", confirmed());
        figures.put("  handled", (long) where((number, history) -> history.confirmed && history.successes > 0)
                .size());
        figures.put("  only in the DLQ", (long)
                where((number, history) -> history.confirmed && history.successes == 0 && history.parked > 0)
                        .size());
        figures.put("  for the slow listener", (long)
                where((number, history) -> history.confirmed && Workload.isSlow(number))
                        .size());
        figures.put(
                "listener calls",
                histories.values().stream()
                        .mapToLong(history -> history.calls.size())
                        .sum());
        figures.put(
                "most calls for one message",
                histories.values().stream()
                        .mapToLong(history -> history.calls.size())
                        .max()
                        .orElse(0));
        figures.put(
                "duplicates",
                histories.values().stream()
                        .mapToLong(history -> Math.max(0, history.successes + history.parked - 1))
                        .sum());
        figures.put("replays started", (long) replays);
        figures.put("begun again after parking", (long)
                where((number, history) -> history.beganAgain()).size());
        // The slow queue's retries wait behind its backlog.
        figures.put(
                "latest retry, ms past due",
                histories.entrySet().stream()
                        .filter(entry -> !Workload.isSlow(entry.getKey()))
                        .mapToLong(entry -> latest(entry.getValue()))
                        .max()
                        .orElse(0));
        return figures;
    }

    /** Only the first call of each attempt is surely the answer to the first failure before it. */
    private static long latest(MessageHistory history) {
        return history.calls.stream()
                .filter(call -> call.attempt() > 1)
                .collect(Collectors.toMap(Event::attempt, call -> lateness(history, call), Math::min))
                .values()
                .stream()
                .reduce(0L, Math::max);
    }

    /** Counted from the first failure of the attempt before. A retry that no failure explains is as early as can be. */
    private static long lateness(MessageHistory history, Event call) {
        if (call.attempt() == 1 || call.attempt() > Workload.MOST_ATTEMPTS) {
            return 0;
        }
        return history.calls.stream()
                .filter(earlier -> earlier.type() == Event.Type.FAILED && earlier.attempt() == call.attempt() - 1)
                .mapToLong(earlier -> call.at()
                        - earlier.at()
                        - Workload.DELAYS.get(earlier.attempt() - 1).toMillis())
                .max()
                .orElse(Long.MIN_VALUE);
    }

    private List<Long> where(java.util.function.BiPredicate<Long, MessageHistory> test) {
        return histories.entrySet().stream()
                .filter(entry -> test.test(entry.getKey(), entry.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    private boolean isHealthy(long number) {
        return Workload.behaviour(seed, number) == Workload.Behaviour.FINE;
    }

    private MessageHistory history(long number) {
        return histories.computeIfAbsent(number, key -> new MessageHistory());
    }
}
