package dev.secondwind.queue;

import dev.secondwind.broker.Broker;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** What an observer keeps for each name on a broker, from the first container that needs it to the last one's release. */
public final class SharedByQueues<T> {

    private record Key(Broker broker, String name) {}

    private record Entry<T>(T value, Set<CoveredQueue> users) {}

    private final Map<Key, Entry<T>> entries = new HashMap<>();

    /** @param first makes the value for the first user, and must not block */
    public synchronized T add(CoveredQueue user, String name, Supplier<T> first) {
        Entry<T> entry =
                entries.computeIfAbsent(new Key(user.broker(), name), key -> new Entry<>(first.get(), new HashSet<>()));
        entry.users().add(user);
        return entry.value();
    }

    /** Returns the value if that was its last user. */
    public synchronized Optional<T> remove(CoveredQueue user, String name) {
        Key key = new Key(user.broker(), name);
        Entry<T> entry = entries.get(key);
        if (entry == null || !entry.users().remove(user) || !entry.users().isEmpty()) {
            return Optional.empty();
        }
        entries.remove(key);
        return Optional.of(entry.value());
    }

    public synchronized Optional<T> find(Broker broker, String name) {
        return Optional.ofNullable(entries.get(new Key(broker, name))).map(Entry::value);
    }

    public synchronized List<CoveredQueue> users(Broker broker, String name) {
        Entry<T> entry = entries.get(new Key(broker, name));
        return entry == null ? List.of() : List.copyOf(entry.users());
    }

    public synchronized List<T> values() {
        return entries.values().stream().map(Entry::value).toList();
    }
}
