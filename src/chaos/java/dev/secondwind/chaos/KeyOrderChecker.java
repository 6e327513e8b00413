package dev.secondwind.chaos;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/**
 * Checks that no message was first called before the one ahead of it in its key had succeeded or was parked. Both
 * applications append to one file, so the order of the events is the order in which they happened, and no clock is used.
 */
final class KeyOrderChecker {

    private final LongPredicate wasParked;
    private final Set<Long> called = new HashSet<>();
    private final Set<Long> failed = new HashSet<>();
    private final Set<Long> failedLastAttempt = new HashSet<>();
    private final Set<Long> succeeded = new HashSet<>();
    private final List<Long> tooEarly = new ArrayList<>();

    /** These were right to be called only if the message ahead was really parked. */
    private final List<Long> afterLastAttempt = new ArrayList<>();

    private long sentBehindFailure;

    KeyOrderChecker(LongPredicate wasParked) {
        this.wasParked = wasParked;
    }

    void accept(Event event) {
        long number = event.number();
        if (Workload.isSlow(number)) {
            return;
        }
        switch (event.type()) {
            case CALLED -> {
                if (called.add(number) && !Workload.isFirstOfKey(number)) {
                    judgeFirstCall(number);
                }
            }
            case SUCCEEDED -> succeeded.add(number);
            case FAILED -> {
                failed.add(number);
                if (event.attempt() >= Workload.MOST_ATTEMPTS) {
                    failedLastAttempt.add(number);
                }
            }
            case CONFIRMED -> sentBehindFailure += awaitsRetry(Workload.previousOfKey(number)) ? 1 : 0;
            default -> {}
        }
    }

    private void judgeFirstCall(long number) {
        long previous = Workload.previousOfKey(number);
        if (!succeeded.contains(previous)) {
            (failedLastAttempt.contains(previous) ? afterLastAttempt : tooEarly).add(number);
        }
    }

    private boolean awaitsRetry(long number) {
        return failed.contains(number) && !succeeded.contains(number) && !failedLastAttempt.contains(number);
    }

    /** The messages that overtook another of their key. */
    List<Long> violations() {
        return Stream.concat(
                        tooEarly.stream(),
                        afterLastAttempt.stream().filter(number -> !wasParked.test(Workload.previousOfKey(number))))
                .sorted()
                .toList();
    }

    /** They show that the run gave messages a chance to overtake. */
    Map<String, Long> figures() {
        Map<String, Long> figures = new LinkedHashMap<>();
        figures.put("keys", called.stream().filter(Workload::isFirstOfKey).count());
        figures.put("sent just behind a waiting retry", sentBehindFailure);
        figures.put("called after a parked message", (long) afterLastAttempt.size());
        return figures;
    }
}
