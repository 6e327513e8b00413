package dev.secondwind.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Runs peers in turn, round after round, so that a drift of the machine's speed reaches all of them alike. */
final class Race {

    interface Trial {
        /** Sets up, does and verifies the work for this many messages, and returns the time of the doing alone. */
        Duration run(int messages) throws Exception;
    }

    static final int FIRST_ROUND_MESSAGES = 3_000;
    private static final long MOST_BYTES_A_ROUND = 512L << 20;

    private final Options options;
    private final List<Entrant> entrants = new ArrayList<>();

    Race(Options options) {
        this.options = options;
    }

    void enter(String load, String peer, Trial trial) {
        // Small enough for the slowest peer, whatever the settings.
        boolean slow = options.latencyMillis() > 0 || options.bodySize() > 100_000;
        enter(load, peer, slow ? 100 : FIRST_ROUND_MESSAGES, trial);
    }

    void enter(String load, String peer, int firstRoundMessages, Trial trial) {
        enter(load, peer, firstRoundMessages, 100, trial);
    }

    void enter(String load, String peer, int firstRoundMessages, int leastLaterMessages, Trial trial) {
        Entrant entrant = new Entrant(load, peer, leastLaterMessages, trial);
        entrant.next = firstRoundMessages;
        entrants.add(entrant);
    }

    Results run() throws Exception {
        List<Results.Sample> samples = new ArrayList<>();
        rounds("Warm-up", options.warmUps(), new ArrayList<>());
        FlightRecording.around(options, () -> rounds("Round", options.rounds(), samples));
        return new Results(samples);
    }

    private void rounds(String label, int count, List<Results.Sample> samples) throws Exception {
        List<Entrant> order = new ArrayList<>(entrants);
        for (int round = 1; round <= count; round++) {
            System.err.printf("%s %d of %d%n", label, round, count);
            for (Entrant entrant : order) {
                samples.add(entrant.run());
            }
            // The broker is still tidying up after the last trial, so no peer should always follow the same one.
            Collections.reverse(order);
        }
    }

    private final class Entrant {

        private final String load;
        private final String peer;
        private final int least;
        private final Trial trial;
        private long next;

        Entrant(String load, String peer, int least, Trial trial) {
            this.load = load;
            this.peer = peer;
            this.least = least;
            this.trial = trial;
        }

        Results.Sample run() throws Exception {
            int messages = options.messages().orElse((int) Math.min(next, MOST_BYTES_A_ROUND / options.bodySize()));
            double rate = messages * 1e9 / trial.run(messages).toNanos();
            next = Math.max(least, Math.round(rate * options.seconds()));
            return new Results.Sample(load, peer, messages, rate);
        }
    }
}
