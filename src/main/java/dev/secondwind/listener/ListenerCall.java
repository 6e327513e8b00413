package dev.secondwind.listener;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.BatchFailure;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.policy.Causes;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.retry.ChannelRetries;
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
public final class ListenerCall {

    private static final ThreadLocal<@Nullable ListenerCall> CURRENT = new ThreadLocal<>();

    private final ProxyMethodInvocation invocation;
    private final ContainerListener listener;
    private final ChannelRetries retries;
    private final ConsumerChannel channel;
    private final boolean batch;
    private List<DeliveredMessage> messages = List.of();
    private List<Message> given = List.of();
    private final Set<Integer> unconverted = new HashSet<>();
    private @Nullable CoveredQueue queue;
    private @Nullable Throwable last;
    private @Nullable Throwable taken;

    ListenerCall(ProxyMethodInvocation invocation, ContainerListener listener, ChannelRetries retries) {
        this.invocation = invocation;
        this.listener = listener;
        this.retries = retries;
        this.channel = retries.channel();
        this.batch = invocation.getArguments()[1] instanceof List;
    }

    /** The call that this thread is in, if any. */
    public static @Nullable ListenerCall current() {
        return CURRENT.get();
    }

    /** Says that the message which would have had this place in the listener's list could not be converted. */
    public void leftOut(int index, Throwable why) {
        // Where the listener's list is a producer's batch, all of it is the one message.
        leaveOut(batch ? remaining().skip(index).findFirst().orElseThrow() : 0, why);
    }

    /** Returns whether the failure is ours to handle. */
    public boolean leftOut(Message message, Throwable why) {
        int index = remaining()
                .filter(i -> given.get(i).equals(message))
                .findFirst()
                .orElse(-1);
        if (index < 0 || !messages.get(index).isCovered()) {
            return false;
        }
        leaveOut(index, why);
        return true;
    }

    /** Whether this is a part of a producer's batch with more to come, so that its tag must not be acked yet. */
    boolean hasMoreParts() {
        MessageProperties part = messages.get(0).message().getMessageProperties();
        return !batch
                && !part.isLastInBatch()
                && part.getHeader(MessageProperties.SPRING_BATCH_FORMAT) == null
                && messages.get(0)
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
    public boolean takes(Object adapter, Message message, Throwable failure) {
        if (given.get(0) != message || channel.isTransacted() || !listener.isCalledDirectly(adapter)) {
            return false;
        }
        taken = failure;
        return true;
    }

    /** The messages that were in the listener's list. */
    List<DeliveredMessage> handedOver() {
        return unconverted.isEmpty()
                ? messages
                : remaining().mapToObj(messages::get).toList();
    }

    ContainerListener listener() {
        return listener;
    }

    ChannelRetries retries() {
        return retries;
    }

    /** Whose settings apply: in a batch from several queues, the first that we cover. */
    public @Nullable CoveredQueue queue() {
        return queue;
    }

    /** Returns what the last call threw, or null if it returned. */
    @Nullable
    Throwable run(List<DeliveredMessage> next) {
        messages = next;
        queue = null;
        for (int i = 0; i < next.size() && queue == null; i++) {
            queue = next.get(i).isCovered() ? next.get(i).delivery().queue() : null;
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

    /** Whether the failure undoes work that is in the container's transaction, which only an exception can roll back. */
    boolean needsRollback(Throwable thrown) {
        return channel.isTransacted()
                && !isIsolated()
                && listener.transactions().undoes(thrown);
    }

    private IntStream remaining() {
        return IntStream.range(0, messages.size()).filter(i -> !unconverted.contains(i));
    }

    private void leaveOut(int index, Throwable why) {
        unconverted.add(index);
        if (messages.get(index).isCovered()) {
            messages.get(index).delivery().leftOutOfCall(why);
        }
    }

    private boolean isIsolated() {
        CoveredQueue covered = queue;
        return covered != null
                && listener.transactions()
                        .isolates(covered.isOrdered()
                                || covered.settings().calls().repeats());
    }

    private boolean isWorthRepeating(CoveredQueue covered, Throwable thrown) {
        return !channel.isClosing()
                && !listener.transactions().exempts(thrown)
                && covered.policy().isTransient(Causes.unwrap(thrown))
                && Causes.find(thrown, BatchFailure.class) == null
                && messages.stream().allMatch(DeliveredMessage::isOpen);
    }

    private @Nullable Throwable once() {
        unconverted.clear();
        taken = null;
        given = new ArrayList<>(messages.size());
        for (DeliveredMessage each : messages) {
            given.add(each.delivery()
                    .beginCall(each.message(), channel.container().observation()));
        }
        ListenerCall outer = CURRENT.get();
        CURRENT.set(this);
        Throwable thrown = null;
        try {
            if (channel.isTransacted() && isIsolated()) {
                listener.transactions().isolated(retries, messages, this::timed);
            } else {
                timed();
            }
            thrown = taken;
        } catch (Throwable t) {
            thrown = t;
        } finally {
            CURRENT.set(outer);
            messages.forEach(each -> each.delivery().endCall());
        }
        if (queue != null && !channel.isClosing()) {
            // A listener that leaves the flag set would otherwise stop its container for good.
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
        List<DeliveredMessage> running = messages;
        CallTimeout limit = new CallTimeout(
                channel.broker(),
                timeout,
                late -> running.stream()
                        // The others must be settled by their own thread, to keep their order or their transaction.
                        .filter(each -> each.isCovered()
                                && !channel.isTransacted()
                                && !each.delivery().queue().isOrdered())
                        .forEach(each -> retries.failures().fail(each.delivery(), late)));
        Throwable thrown = null;
        try {
            proceed();
        } catch (Throwable t) {
            thrown = t;
        }
        Throwable late = limit.end();
        if (late != null || thrown != null) {
            throw requireNonNullElse(late, thrown);
        }
    }

    private void proceed() throws Throwable {
        Object data = batch ? new ArrayList<>(given) : given.get(0);
        invocation.invocableClone(invocation.getArguments()[0], data).proceed();
    }
}
