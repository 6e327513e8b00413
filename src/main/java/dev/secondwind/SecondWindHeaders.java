package dev.secondwind;

/** The headers that a listener can read. */
public final class SecondWindHeaders {

    /** Which delivery this is, as an {@code int} from 1. Always present. */
    public static final String ATTEMPT = "secondwind-attempt";

    /** The queue that our headers are about. Present once the message has failed. */
    public static final String QUEUE = "secondwind-queue";

    private SecondWindHeaders() {}
}
