package dev.secondwind.listeners;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("It shortens the broker's consumer_timeout")
class ConsumerTimeoutTest extends ListenerTest {

    private void setTimeouts(int consumerMillis, int tickMillis) {
        rabbit.ctl(
                "eval",
                "application:set_env(rabbit, consumer_timeout, %d), application:set_env(rabbit, channel_tick_interval, %d)."
                        .formatted(consumerMillis, tickMillis));
    }

    @Test
    void aListenerThatOutlastsItAndThenThrowsMakesNoCopyAndTheConsumerRecovers() {
        setTimeouts(500, 100);
        closeAfter(() -> setTimeouts(1_800_000, 60_000));
        start(application().listener(queue, message -> {
            note(message);
            if (calls.size() == 1) {
                await().until(() -> client.consumers(queue) == 0);
                throw new IllegalStateException("too late");
            }
        }));

        publish("slow");

        awaitCalls(2);
        await().during(Duration.ofMillis(400)).until(() -> calls.equals(List.of("slow1", "slow1")));
        assertSettled(0);
    }
}
