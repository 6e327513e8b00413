package dev.secondwind.ordering.sequence;

/** One call of the listener that the sequencing allows. Its key has no other until this one has an outcome. */
public final class KeyTurn {

    /** How a turn ended. */
    public sealed interface Outcome {

        /** Handled, discarded, or parked with the key going on. */
        record Done() implements Outcome {}

        /** No attempt counted, so the message has its turn again. */
        record Again() implements Outcome {}

        record Retry(KeyedMessage copy, long due, String cause) implements Outcome {}

        record Hold(String deadLetterId, String cause) implements Outcome {}
    }

    final KeyState state;
    final boolean stored;
    private final KeyedMessage message;
    private final boolean crashed;

    KeyTurn(KeyState state, KeyedMessage message, boolean stored, boolean crashed) {
        this.state = state;
        this.message = message;
        this.stored = stored;
        this.crashed = crashed;
    }

    public KeyedMessage message() {
        return message;
    }

    public boolean hasKey() {
        return !state.key.startsWith(KeyState.KEYLESS);
    }

    /** Whether the process has died in this message's calls so often that it is to be parked instead. */
    public boolean hasCrashed() {
        return crashed;
    }
}
