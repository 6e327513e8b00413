package dev.secondwind.chaos;

/**
 * One line of an application's records.
 *
 * @param at epoch milliseconds; all processes share the machine's clock
 * @param number the message's, or the figure that was read
 */
record Event(Type type, long at, long number, int attempt) {

    enum Type {
        STARTED,
        CONFIRMED,
        /** A listener's call has begun. Only in a keyed run. */
        CALLED,
        SUCCEEDED,
        FAILED,
        ALERTED,
        /** The producer has stopped, and each of its sends has ended. */
        SENT_ALL,
        REPLAY_STARTED,
        /** An operator's call has ended. The number is 1 if it succeeded, and 0 if it threw. */
        ANSWERED,
        HEAP,
        THREADS
    }

    static Event parse(String line) {
        String[] parts = line.split(" ", -1);
        return new Event(
                Type.valueOf(parts[0]), Long.parseLong(parts[1]), Long.parseLong(parts[2]), Integer.parseInt(parts[3]));
    }

    String line() {
        return type + " " + at + " " + number + " " + attempt + "\n";
    }
}
