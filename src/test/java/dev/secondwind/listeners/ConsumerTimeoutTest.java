package dev.secondwind.listeners;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("It shortens the broker's consumer_timeout")
class ConsumerTimeoutTest extends ListenerTest {

    @Test
    void aListenerThatOutlastsItAndThenThrowsMakesNoCopyAndTheConsumerRecovers() {
        closeAfter(rabbit.shortenConsumerTimeout());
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
