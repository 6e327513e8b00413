package dev.secondwind.ack;

import static java.util.Objects.requireNonNull;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.policy.Causes;
import dev.secondwind.queue.CoveredQueue;
import io.micrometer.observation.Observation;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;

/**
 * One delivery on a gated channel, and the only class that changes its state. The consumer's thread owns it, until an
 * async listener's result takes it over. Where two threads race to settle it, the gate's lock picks the winner.
 *
 * <pre>
 * RECEIVED ──► CALLED ──────────────────────────────► ACKED
 *    │          │  ▲ └──► FAILING ──┐
 *    │          │  └─── reopened ── ▼
 *    └──────────┴────────────────► HELD ──► COPYING ──► RELEASED
 * </pre>
 *
 * A delivery that is not yet acked or released can also be {@code REJECTED}, and a held one released with no copy.
 */
public final class Delivery {

    enum State {
        /** The listener has not had it, so a nack is the container handing it back. */
        RECEIVED,
        CALLED,
        /** It failed during a call that is still running. No ack of the listener's may reach it before it is judged. */
        FAILING,
        /** Out of the container's reach. If nothing more happens, the broker takes it back when the channel closes. */
        HELD,
        /** Its copy is on the way to the broker. */
        COPYING,
        /** The container or the listener acked it. A rollback undoes that. */
        ACKED,
        /** Its copy is stored, or it is discarded, so we ack it. */
        RELEASED,
        REJECTED
    }

    /** The subscription that a delivery came through. */
    public interface Source {

        /** Whether it has fetched far more than the listener can now handle soon, so that the rest goes back. */
        boolean isSurplus();

        /** Whether it takes fewer messages after a crash, which leaves the others out of the next one. */
        boolean canIsolate();

        /** The delivery has had its turn, and is about to be acked. Runs on the listener's thread. */
        void turnEnded(Delivery delivery, long nanos);
    }

    /**
     * @param position how many came before it through that subscription
     * @param leadsSuspects whether its delivery count makes it a suspect, with no likelier one right ahead of it
     */
    public record Arrival(Source source, long position, boolean leadsSuspects) {}

    private static final AtomicReferenceFieldUpdater<Delivery, State> STATE =
            AtomicReferenceFieldUpdater.newUpdater(Delivery.class, State.class, "state");

    private final AckGate<Delivery> gate;
    private final long tag;
    private final @Nullable CoveredQueue queue;
    private final @Nullable ReceivedMessage received;
    private final @Nullable Arrival arrival;
    private volatile State state = State.RECEIVED;

    /** What the listener was last given, in which observation, and when. */
    private record Call(Message message, @Nullable Observation observation, long startNanos) {}

    private volatile @Nullable Call call;
    private volatile @Nullable Thread caller;
    private @Nullable Message unreadable;

    /** Why it failed, where that is known before the call ends or the container rejects it. */
    private volatile @Nullable Throwable failure;

    /** The listener's nack during the call: whether it asked for a requeue. */
    private @Nullable Boolean nack;

    Delivery(
            AckGate<Delivery> gate,
            long tag,
            @Nullable CoveredQueue queue,
            @Nullable ReceivedMessage received,
            @Nullable Arrival arrival) {
        this.gate = gate;
        this.tag = tag;
        this.queue = queue;
        this.received = received;
        this.arrival = arrival;
    }

    /** Returns the message for the listener, who may write to the body that the copy and the next call need as it was. */
    public Message beginCall(Message original, @Nullable Observation observation) {
        if (received == null) {
            return original;
        }
        if (wasCalled() || received.attempt() > 1) {
            original.getMessageProperties().setHeader(SecondWindHeaders.ATTEMPT, received.attempt());
        }
        call = new Call(original, observation, System.nanoTime());
        caller = Thread.currentThread();
        STATE.compareAndSet(this, State.RECEIVED, State.CALLED);
        return new Message(original.getBody().clone(), original.getMessageProperties());
    }

    public void endCall() {
        caller = null;
    }

    /** It fails without a call, as a post-processor could not read it. */
    public void unreadable(Message message) {
        unreadable = message;
    }

    /** The listener's nack waits for the exception that may follow it. */
    public void nackedDuringCall(boolean requeue) {
        nack = requeue;
        holdAs(State.FAILING);
    }

    /** It could not be converted, and the call goes on with the rest of its batch. */
    public void leftOutOfCall(Throwable why) {
        failure = why;
        holdAs(State.FAILING);
    }

    public boolean failedDuringCall() {
        return nack != null || failure != null;
    }

    /**
     * Ends what {@link #failedDuringCall} tells of, and returns the failure that counts.
     *
     * @param thrown what the call threw for it, if anything
     */
    public @Nullable Throwable takeFailure(@Nullable Throwable thrown) {
        Throwable counts = failure != null
                ? failure
                : nack != null ? Nacks.asFailure(nack, thrown == null ? null : Causes.unwrap(thrown)) : thrown;
        failure = null;
        nack = null;
        return counts;
    }

    /** It caused a rollback. The container's reject follows, and has to find it open. */
    public void causedRollback(Throwable cause) {
        failure = cause;
        if (holdToJudge()) {
            reopen();
        }
    }

    /** Takes it out of the container's reach. False if it is held or settled already. */
    public boolean hold() {
        return holdAs(State.HELD);
    }

    /** Holds it for whoever judges its failure. False if something else has settled it. */
    public boolean holdToJudge() {
        return STATE.compareAndSet(this, State.FAILING, State.HELD) || hold();
    }

    /** Gives a held delivery back to the container, for another call. */
    public void reopen() {
        state = State.CALLED;
        gate.reopen(tag, this);
    }

    public void copying() {
        state = State.COPYING;
    }

    /** Lets a held delivery be acked. Does no I/O, so a connection's thread may call it. */
    public void release() {
        state = State.RELEASED;
        gate.release(tag);
    }

    /** Really rejects it, unless it is settled. */
    public void reject(boolean requeue) {
        state = State.REJECTED;
        gate.reject(tag, requeue);
    }

    void acked() {
        state = State.ACKED;
    }

    void ackRolledBack() {
        state = wasCalled() ? State.CALLED : State.RECEIVED;
    }

    private boolean holdAs(State held) {
        boolean won = gate.hold(tag);
        if (won) {
            state = held;
        }
        return won;
    }

    State state() {
        return state;
    }

    /** Whether the container can still settle it, so that it may be given to the listener. */
    public boolean isOpen() {
        return gate.find(tag) != null;
    }

    public boolean isCopying() {
        return state == State.COPYING;
    }

    public boolean isReleased() {
        return state == State.RELEASED;
    }

    public boolean wasCalled() {
        return call != null;
    }

    /** The thread that is inside the listener with it, if any. */
    public @Nullable Thread caller() {
        return caller;
    }

    /** What {@link #causedRollback} was told. */
    public @Nullable Throwable knownFailure() {
        return failure;
    }

    /** As the listener last had it, or would have. */
    public Message message() {
        Call last = call;
        return last != null ? last.message() : requireNonNull(unreadable);
    }

    /** The container's observation of the latest call. */
    public @Nullable Observation observation() {
        Call last = call;
        return last == null ? null : last.observation();
    }

    public long nanosSinceCall() {
        Call last = call;
        return last == null ? 0 : System.nanoTime() - last.startNanos();
    }

    public long tag() {
        return tag;
    }

    /** False on a queue that we leave alone, where the three getters below do not apply. */
    public boolean isCovered() {
        return queue != null;
    }

    public CoveredQueue queue() {
        return requireNonNull(queue);
    }

    public ReceivedMessage received() {
        return requireNonNull(received);
    }

    public Arrival arrival() {
        return requireNonNull(arrival);
    }
}
