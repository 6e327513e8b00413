package dev.secondwind.chaos;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Heap, threads and channels over a soak, each read while no fault is under way. */
final class ResourceUsage {

    /** How far the last third's median may lie above the first third's, beyond a quarter of it. */
    private static final Map<String, Long> SLACK = Map.of("heap KB", 2_048L, "threads", 3L, "channels", 3L);

    private final Map<String, List<Long>> series = new TreeMap<>();

    void take(Deployment deployment) {
        for (ApplicationProcess application : deployment.applications()) {
            application.tell(ApplicationMain.Command.MEASURE);
            add(
                    "heap KB, " + application.name(),
                    application.await(Event.Type.HEAP).number() / 1_024);
            add(
                    "threads, " + application.name(),
                    application.await(Event.Type.THREADS).number());
        }
        add("channels, both", deployment.channels());
    }

    void add(String name, long value) {
        series.computeIfAbsent(name, key -> new ArrayList<>()).add(value);
    }

    /** Prints each series, and says whether all are flat. */
    boolean report(Consumer<String> out) {
        boolean flat = true;
        for (Map.Entry<String, List<Long>> entry : series.entrySet()) {
            List<Long> values = entry.getValue();
            int third = Math.max(1, values.size() / 3);
            long early = median(values.subList(0, third));
            long late = median(values.subList(values.size() - third, values.size()));
            boolean grows = late > early + early / 4 + SLACK.get(entry.getKey().split(",", -1)[0]);
            flat &= !grows;
            out.accept("%-18s first third %,d, last third %,d: %s %s"
                    .formatted(entry.getKey(), early, late, grows ? "GROWS" : "flat", values));
        }
        return flat;
    }

    private static long median(List<Long> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
