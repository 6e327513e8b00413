package dev.secondwind.ordering;

import dev.secondwind.ack.Delivery;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.ordering.sequence.KeyTurn;
import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import dev.secondwind.ordering.sequence.KeyedMessage;
import dev.secondwind.policy.Decision;
import dev.secondwind.retry.KeyedSource;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.amqp.support.converter.MessageConversionException;

/** One turn in a container's hands. It hears from the retries what became of the message, which is its outcome at the ack. */
final class KeyedCall implements KeyedSource {

    private static final int CAUSE_CHARS = 200;
    private static final Outcome DONE = new Outcome.Done();

    final KeyedSession session;
    final KeyTurn turn;
    private final MessageKeys keys;
    private final boolean holds;
    private final Runnable afterCall;
    private volatile Outcome outcome = DONE;
    private volatile long beganAt = System.nanoTime();

    /** @param afterCall runs on the listener's thread when that is done with the message */
    KeyedCall(KeyedSession session, KeyTurn turn, MessageKeys keys, boolean holds, Runnable afterCall) {
        this.session = session;
        this.turn = turn;
        this.keys = keys;
        this.holds = holds;
        this.afterCall = afterCall;
    }

    Outcome outcome() {
        return outcome;
    }

    /** When the listener got it, once that has returned. Until then, when the turn was given out. */
    long beganAt() {
        return beganAt;
    }

    @Override
    public @Nullable Unfit unfit() {
        if (turn.hasCrashed()) {
            return new Unfit(
                    Decision.Reason.CRASHED,
                    new AmqpException("The consumer died three times in a row while the listener had this message"));
        }
        try {
            if (!turn.hasKey()) {
                keys.read(turn.message().raw());
            }
            return null;
        } catch (IllegalArgumentException e) {
            return new Unfit(
                    Decision.Reason.FATAL,
                    new MessageConversionException("The key '%s' of ordered-by cannot be read: %s"
                            .formatted(keys.location(), e.getMessage())));
        }
    }

    @Override
    public boolean keepsRetry() {
        return turn.hasKey();
    }

    @Override
    public void retry(RawMessage copy, long due, @Nullable Throwable failure) {
        outcome = new Outcome.Retry(new KeyedMessage("", keys.queue().name(), false, copy), due, cause(failure));
    }

    @Override
    public void parked(String messageId, @Nullable Throwable failure) {
        outcome = holds && turn.hasKey() ? new Outcome.Hold(messageId, cause(failure)) : DONE;
    }

    @Override
    public boolean isSurplus() {
        return false;
    }

    @Override
    public boolean canIsolate() {
        return false;
    }

    @Override
    public void turnEnded(Delivery delivery, long nanos) {
        beganAt = System.nanoTime() - nanos;
        afterCall.run();
    }

    /** Interned, as an outage blocks many keys for one cause. */
    private static String cause(@Nullable Throwable failure) {
        return failure == null
                ? ""
                : SafeText.line(StackTraces.headline(failure), CAUSE_CHARS).intern();
    }
}
