package dev.secondwind.actuate;

import dev.secondwind.broker.Brokers;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** Down while copies of failed messages cannot be stored, with the reason for each queue. */
public final class CopiesHealthIndicator implements HealthIndicator {

    private final Brokers brokers;

    public CopiesHealthIndicator(Brokers brokers) {
        this.brokers = brokers;
    }

    @Override
    public Health health() {
        Map<String, String> troubles = new TreeMap<>();
        brokers.all().forEach(broker -> troubles.putAll(broker.troubles()));
        return troubles.isEmpty()
                ? Health.up().build()
                : Health.down().withDetails(troubles).build();
    }
}
