package dev.secondwind.policy;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Tells an outage from single failures. It opens when nearly all recent attempts failed, and then lets a round of probes
 * through at each interval until one succeeds.
 *
 * <p>Only the first failure of a round counts as an attempt, so an outage parks next to nothing. Rounds grow, and their
 * messages go to the back, so a run of poison is worked through to the healthy messages behind it, and ends up parked.
 */
public final class Breaker {

    private static final int LARGEST_ROUND = 64;

    /** @param window how many of the latest attempts are looked at */
    public record Limits(int window, double failureRate, Duration probeInterval) {}

    public enum State {
        CLOSED,
        OPEN,
        PROBING
    }

    private final Limits limits;
    private final Deque<Boolean> recent = new ArrayDeque<>();
    private int failures;
    private int round;
    private int probed;
    private State state = State.CLOSED;

    public Breaker(Limits limits) {
        this.limits = limits;
    }

    public State state() {
        return state;
    }

    public void succeeded() {
        if (state == State.CLOSED) {
            record(false);
        } else if (state == State.PROBING) {
            state = State.CLOSED;
        }
    }

    /** Returns whether the failure counts as an attempt. */
    public boolean failed() {
        if (state == State.CLOSED) {
            record(true);
            if (recent.size() == limits.window() && failures >= limits.failureRate() * limits.window() - 1e-9) {
                recent.clear();
                failures = 0;
                round = 0;
                state = State.OPEN;
            }
            return true;
        }
        if (state == State.OPEN) {
            // It was under way when the breaker opened.
            return false;
        }
        if (++probed >= round) {
            state = State.OPEN;
        }
        return probed == 1;
    }

    /** The probe interval has passed. */
    public void probe() {
        if (state == State.OPEN) {
            state = State.PROBING;
            round = Math.min(LARGEST_ROUND, Math.max(1, round * 2));
            probed = 0;
        }
    }

    private void record(boolean failed) {
        recent.add(failed);
        failures += failed ? 1 : 0;
        if (recent.size() > limits.window() && recent.remove()) {
            failures--;
        }
    }
}
