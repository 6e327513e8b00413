package dev.secondwind.actuate;

import dev.secondwind.alert.AlertConsumers;
import dev.secondwind.broker.Brokers;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** Down while copies of failed messages cannot be stored, or a dead-letter handler hangs, with the reason for each. */
public final class CopiesHealthIndicator implements HealthIndicator {

    private final Brokers brokers;
    private final AlertConsumers alerts;

    public CopiesHealthIndicator(Brokers brokers, AlertConsumers alerts) {
        this.alerts = alerts;
        this.brokers = brokers;
    }

    @Override
    public Health health() {
        Map<String, String> troubles = new TreeMap<>();
        brokers.all().forEach(broker -> troubles.putAll(broker.troubles()));
        alerts.troubles().forEach((handler, trouble) -> troubles.put("handler " + handler, trouble));
        return troubles.isEmpty()
                ? Health.up().build()
                : Health.down().withDetails(troubles).build();
    }
}
