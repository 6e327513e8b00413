package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("it looks at all threads of the JVM")
class IdleThreadsTest extends FailureTest {

    private static final String TIMER = "secondwind-timer";

    private final Set<Thread> earlier = Thread.getAllStackTraces().keySet();

    @Test
    void anIdleApplicationKeepsOnlyTheTimer() {
        listen(Calls.failing());
        awaitIdle();

        client.publish(queue, "m");
        awaitAlert(1);

        awaitIdle();
    }

    /** The periodic checks each have a thread for a moment. */
    private void awaitIdle() {
        await().untilAsserted(() -> assertThat(ourThreads()).isSubsetOf(TIMER).doesNotHaveDuplicates());
    }

    private List<String> ourThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !earlier.contains(thread))
                .map(thread -> thread.getName().replaceFirst("-[0-9]+$", ""))
                .filter(name -> name.startsWith("secondwind"))
                .toList();
    }
}
