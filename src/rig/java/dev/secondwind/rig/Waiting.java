package dev.secondwind.rig;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionEvaluationListener;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.EvaluatedCondition;
import org.awaitility.core.IgnoredException;

public final class Waiting {

    private static final long REMINDER_MILLIS = 20_000;

    private Waiting() {}

    /**
     * Polls often, has patience for a busy machine, and is not failed by other threads' exceptions. A long wait says
     * what it is for.
     */
    public static ConditionFactory await(String what) {
        return Awaitility.await(what)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .conditionEvaluationListener(new Reminder(what))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(25))
                .atMost(Duration.ofSeconds(45));
    }

    private static final class Reminder implements ConditionEvaluationListener<Object> {

        private final String what;
        private long next = REMINDER_MILLIS;

        Reminder(String what) {
            this.what = what;
        }

        @Override
        public void conditionEvaluated(EvaluatedCondition<Object> condition) {
            remind(condition.getElapsedTimeInMS());
        }

        @Override
        public void exceptionIgnored(IgnoredException ignored) {
            remind(ignored.getElapsedTimeInMS());
        }

        private void remind(long waited) {
            if (waited >= next) {
                next = waited + REMINDER_MILLIS;
                System.err.printf("Waiting for %s, %d s so far%n", what, waited / 1_000);
            }
        }
    }
}
