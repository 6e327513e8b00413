package dev.secondwind.consume;

import dev.secondwind.envelope.Traces;
import dev.secondwind.log.StormLog;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Tells every observer, and keeps one that throws from costing a message. */
final class Observers {

    private static final Log log = LogFactory.getLog(Observers.class);

    private final Supplier<List<ConsumerObserver>> beans;
    private final StormLog storm = new StormLog(log::warn);

    Observers(Supplier<List<ConsumerObserver>> beans) {
        this.beans = org.springframework.util.function.SingletonSupplier.of(beans);
    }

    void tell(Consumer<ConsumerObserver> news) {
        for (ConsumerObserver observer : beans.get()) {
            try {
                news.accept(observer);
            } catch (RuntimeException e) {
                String name = observer.getClass().getSimpleName();
                storm.log("failures of " + name, () -> name + " failed: " + Traces.headline(e), () -> Traces.render(e));
            }
        }
    }
}
