package dev.secondwind.journal.query;

import dev.secondwind.journal.format.DeclaredQueue;
import dev.secondwind.journal.format.DeclaredQueue.ConsumerMode;
import dev.secondwind.journal.format.DeclaredQueue.DeclaredBinding;
import dev.secondwind.journal.query.IndexScan.Instance;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** One queue, by what all instances have said of it. Bindings add up, as they do in the broker. */
final class KnownQueue {

    record Reader(Instance instance, DeclaredQueue declared) {
        boolean polls() {
            return declared.mode() == ConsumerMode.POLLS;
        }
    }

    private static final int MAX_PARTITIONS = 1_024;

    final String name;

    /** Each with the time at which an instance first declared it; 0 if that is not known. */
    final Map<DeclaredBinding, Long> bindings = new HashMap<>();

    final Set<String> delayQueues = new LinkedHashSet<>();

    /** The live instances that read it. */
    final List<Reader> readers = new ArrayList<>();

    String group;
    String topic = "";
    int partition = -1;
    String deadLetterQueue = "";
    boolean everRead;
    boolean declaredNow;

    /** When an instance that reads it last lost events. */
    long lastDrop = Long.MIN_VALUE;

    KnownQueue(String name) {
        this.name = name;
        this.group = name;
    }

    static SortedMap<String, KnownQueue> all(IndexScan index) {
        SortedMap<String, KnownQueue> queues = new TreeMap<>();
        Map<String, Integer> highest = new HashMap<>();
        for (Instance instance : index.instances()) {
            boolean live = instance.isLive(index.now());
            for (DeclaredQueue declared : instance.declaredQueues) {
                if (live) {
                    highest.merge(declared.topic(), Math.min(declared.partition(), MAX_PARTITIONS), Math::max);
                }
                if (!declared.queue().isEmpty()) {
                    queues.computeIfAbsent(declared.queue(), KnownQueue::new).add(instance, declared, live);
                }
            }
        }
        // A partition that no instance has ever read is declared by none.
        Set<String> completed = new HashSet<>();
        for (KnownQueue known : List.copyOf(queues.values())) {
            String stem = known.name.substring(0, known.name.lastIndexOf('-') + 1);
            if (known.partition >= 0 && known.declaredNow && completed.add(stem)) {
                IntStream.rangeClosed(0, highest.getOrDefault(known.topic, -1))
                        .forEach(n -> queues.computeIfAbsent(stem + n, name -> known.sibling(name, n)));
            }
        }
        return queues;
    }

    private KnownQueue sibling(String name, int index) {
        KnownQueue sibling = new KnownQueue(name);
        sibling.group = group;
        sibling.topic = topic;
        sibling.partition = index;
        sibling.declaredNow = true;
        return sibling;
    }

    boolean isPolled() {
        return readers.stream().anyMatch(Reader::polls);
    }

    private void add(Instance instance, DeclaredQueue declared, boolean live) {
        boolean reads = declared.mode() != ConsumerMode.NONE;
        Map<DeclaredBinding, Long> since = instance.boundSince.getOrDefault(name, Map.of());
        // Only a queue list whose checkpoint is still on its way has no date.
        declared.bindings()
                .forEach(bound -> bindings.merge(bound, since.getOrDefault(bound, instance.lastSeen), Math::min));
        // Whoever reads the queue knows its route best, and a later instance better than an earlier one.
        if (reads || !everRead) {
            deadLetterQueue = declared.deadLetterQueue();
        }
        delayQueues.addAll(declared.delayQueues());
        group = declared.group().equals(name) ? group : declared.group();
        topic = declared.topic().isEmpty() ? topic : declared.topic();
        partition = Math.max(partition, declared.partition());
        declaredNow |= live;
        if (reads) {
            everRead = true;
            lastDrop = Math.max(lastDrop, instance.lastDrop);
            if (live) {
                readers.add(new Reader(instance, declared));
            }
        }
    }
}
