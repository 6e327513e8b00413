package dev.secondwind.flow;

import dev.secondwind.concurrent.ScheduledRun;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;

/** Lets one consumer of an {@code ordered} queue subscribe at a time, among this container's and those of all instances. */
public final class OneActiveConsumer {

    private static final Duration UNTIL_FREE = Duration.ofMillis(100);
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(3);

    /** One of the container's consumers, from its start until its channel has closed. */
    interface Member {
        /** Whether the container has cancelled it. */
        boolean isClosed();

        void adjustSoon();

        /** Closes its channel, which gives its messages back. The container then starts another. */
        void abort();
    }

    private final CoveredQueue queue;
    private final ActiveLease lease;
    private final ScheduledExecutorService control = Threads.single("secondwind-ordered");
    private final ScheduledRun check = new ScheduledRun(control, this::check);
    private final Set<Member> members = new CopyOnWriteArraySet<>();
    private volatile @Nullable Member chosen;
    private @Nullable Runnable callOffClose;

    public OneActiveConsumer(CoveredQueue queue) {
        this.queue = queue;
        this.lease = new ActiveLease(queue, this::leaseChanged);
    }

    void join(Member member) {
        members.add(member);
        check.within(Duration.ZERO);
    }

    void leave(Member member) {
        members.remove(member);
        check.within(Duration.ZERO);
    }

    boolean isChosen(Member member) {
        return member.equals(chosen);
    }

    private void leaseChanged() {
        Member current = chosen;
        if (current != null && !lease.isHeld()) {
            current.abort();
        }
        check.within(Duration.ZERO);
    }

    private void check() {
        if (chosen != null && !members.contains(chosen)) {
            chosen = null;
        }
        if (members.isEmpty()) {
            if (callOffClose != null) {
                lease.withdraw(true);
                callOffClose.run();
                callOffClose = null;
            }
            return;
        }
        if (callOffClose == null) {
            // The container has stopped by then, and the connection must not close before the lease is handed over.
            callOffClose = queue.broker().beforeClose(() -> Threads.await(control.submit(this::check), CLOSE_LIMIT));
            lease.apply();
        }
        Member next = members.stream()
                .filter(member -> !member.isClosed())
                .findFirst()
                .orElse(null);
        if (chosen == null && next != null && lease.isHeld()) {
            if (lease.isQueueFree()) {
                chosen = next;
                next.adjustSoon();
                leaseChanged();
            } else {
                check.within(UNTIL_FREE);
            }
        }
    }
}
