package dev.secondwind.topology;

/** The broker's queues and the configuration cannot work together. The message says what to change. */
public final class TopologyException extends IllegalStateException {

    private static final long serialVersionUID = 1;

    public TopologyException(String message) {
        super(message);
    }
}
