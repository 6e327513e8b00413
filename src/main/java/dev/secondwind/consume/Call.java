package dev.secondwind.consume;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.BatchFailure;
import dev.secondwind.policy.Causes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.aop.ProxyMethodInvocation;

/** Calls the listener for one attempt: with its in-process repeats, its timeout, and a clean transaction each time. */
public final class Call {

    private static final ThreadLocal<@Nullable Call> CURRENT = new ThreadLocal<>();

    private final ProxyMethodInvocation invocation;
    private final Line line;
    private final boolean batch;
    private List<Part> parts = List.of();
    private List<Message> given = List.of();
    private final Set<Integer> unconverted = new HashSet<>();
    private @Nullable CoveredQueue queue;
    private @Nullable Throwable last;
    private @Nullable Throwable taken;

    Call(ProxyMethodInvocation invocation, Line line, boolean batch) {
        this.invocation = invocation;
        this.line = line;
        this.batch = batch;
    }

    /** The call that this thread is in, if any. */
    public static @Nullable Call current() {
        return CURRENT.get();
    }

    /** Says that the message which would have had this place in the listener's list could not be converted. */
    public void leftOut(int index, Throwable why) {
        // Where the listener's list is a producer's batch, all of it is the one message.
        leaveOut(batch ? remaining().skip(index).findFirst().orElseThrow() : 0, why);
    }

    /** Returns whether the failure is ours to handle. */
    boolean leftOut(Message message, Throwable why) {
        int index = remaining()
                .filter(i -> given.get(i).equals(message))
                .findFirst()
                .orElse(-1);
        if (index < 0 || !parts.get(index).isCovered()) {
            return false;
        }
        leaveOut(index, why);
        return true;
    }

    /** Whether this is a part of a producer's batch with more to come, so that its tag must not be acked yet. */
    boolean hasMoreParts() {
        MessageProperties part = parts.get(0).message().getMessageProperties();
        return !batch
                && !part.isLastInBatch()
                && part.getHeader(MessageProperties.SPRING_BATCH_FORMAT) == null
                && parts.get(0)
                        .delivery()
                        .received()
                        .raw()
                        .headers()
                        .containsKey(MessageProperties.SPRING_BATCH_FORMAT);
    }

    /**
     * Takes a failure straight from the adapter where nothing between the two would see it. Throwing it through the
     * container costs a dozen unwound frames and one more stack trace.
     */
    @SuppressWarnings("ReferenceEquality") // An equal message may belong to a listener that ours calls.
    boolean takes(Object adapter, Message message, Throwable failure) {
        if (given.get(0) != message || line.transacted || !line.attachment.callsDirectly(adapter)) {
            return false;
        }
        taken = failure;
        return true;
    }

    /** The parts that were in the listener's list. */
    List<Part> handedOver() {
        return unconverted.isEmpty() ? parts : remaining().mapToObj(parts::get).toList();
    }

    Line line() {
        return line;
    }

    /** Whose settings apply: in a batch from several queues, the first that we cover. */
    @Nullable
    CoveredQueue queue() {
        return queue;
    }

    /** Returns what the last call threw, or null if it returned. */
    @Nullable
    Throwable run(List<Part> next) {
        parts = next;
        queue = null;
        for (int i = 0; i < next.size() && queue == null; i++) {
            queue = next.get(i).delivery().queue;
        }
        CoveredQueue covered = queue;
        if (covered == null || !covered.settings().calls().repeats()) {
            return once();
        }
        last = null;
        try {
            covered.inProcess().run(() -> {
                Throwable thrown = once();
                last = thrown;
                if (thrown != null && isWorthRepeating(covered, thrown)) {
                    throw Causes.unwrap(thrown);
                }
                return true;
            });
        } catch (Throwable gaveUp) {
            // A policy can give up without a call, as an open circuit does.
            return requireNonNullElse(last, gaveUp);
        }
        return last;
    }

    /** Whether the failure undoes the call's work. */
    boolean undoes(Throwable thrown) {
        return line.attachment.transactions().undoes(thrown);
    }

    /** Whether that work is in the container's transaction, which only an exception can roll back. */
    boolean needsRollback(Throwable thrown) {
        return line.transacted && !isIsolated() && undoes(thrown);
    }

    private IntStream remaining() {
        return IntStream.range(0, parts.size()).filter(i -> !unconverted.contains(i));
    }

    private void leaveOut(int index, Throwable why) {
        unconverted.add(index);
        if (parts.get(index).isCovered()) {
            parts.get(index).delivery().failure = why;
            parts.get(index).delivery().reserve();
        }
    }

    private boolean isIsolated() {
        CoveredQueue covered = queue;
        return covered != null
                && line.attachment
                        .transactions()
                        .isolates(covered.policy().ordered()
                                || covered.settings().calls().repeats());
    }

    private boolean isWorthRepeating(CoveredQueue covered, Throwable thrown) {
        return !line.isClosing()
                && !line.attachment.transactions().exempts(thrown)
                && covered.policy().isTransient(Causes.unwrap(thrown))
                && Causes.find(thrown, BatchFailure.class) == null
                && parts.stream().allMatch(Part::isOpen);
    }

    private @Nullable Throwable once() {
        unconverted.clear();
        taken = null;
        given = new ArrayList<>(parts.size());
        for (Part part : parts) {
            given.add(part.delivery().beginCall(part.message()));
        }
        Call outer = CURRENT.get();
        CURRENT.set(this);
        Throwable thrown = null;
        try {
            if (line.transacted && isIsolated()) {
                line.attachment.transactions().isolated(line, parts, this::timed);
            } else {
                timed();
            }
            thrown = taken;
        } catch (Throwable t) {
            thrown = t;
        } finally {
            CURRENT.set(outer);
            parts.forEach(part -> part.delivery().caller = null);
        }
        if (thrown != null && queue != null && !line.isClosing()) {
            // A listener that restores the flag and throws would otherwise stop its container for good.
            Thread.interrupted();
        }
        return thrown;
    }

    private void timed() throws Throwable {
        CoveredQueue covered = queue;
        Duration timeout = covered == null ? null : covered.settings().calls().timeout();
        if (timeout == null) {
            proceed();
            return;
        }
        List<Part> running = parts;
        Deadline deadline = new Deadline(
                line.broker.chores(),
                timeout,
                late -> running.stream()
                        // The others must be settled by their own thread, to keep their order or their transaction.
                        .filter(part -> part.isCovered()
                                && !line.transacted
                                && !part.delivery().covered().policy().ordered())
                        .forEach(part -> {
                            part.delivery().takenOver = true;
                            part.delivery().covered().fail(part.delivery(), late);
                        }));
        Throwable thrown = null;
        try {
            proceed();
        } catch (Throwable t) {
            thrown = t;
        }
        Throwable late = deadline.end();
        if (late != null || thrown != null) {
            throw requireNonNullElse(late, thrown);
        }
    }

    private void proceed() throws Throwable {
        Object data = batch ? new ArrayList<>(given) : given.get(0);
        line.attachment.withLookupKey(invocation.invocableClone(invocation.getArguments()[0], data));
    }
}
