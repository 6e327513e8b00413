package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import dev.secondwind.FailurePolicy;
import dev.secondwind.Verdict;
import dev.secondwind.envelope.Traces;
import dev.secondwind.log.StormLog;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;

/** The beans that have a say in failures or hear of them. One that throws must not cost a message. */
final class Collaborators {

    private static final Log log = LogFactory.getLog(Collaborators.class);

    private final BeanFactory beans;
    private final Supplier<List<ConsumerObserver>> observers;
    private final Supplier<List<FailurePolicy>> policies;
    private final StormLog storm = new StormLog(log::warn);

    Collaborators(BeanFactory beans) {
        this.beans = beans;
        this.observers = SingletonSupplier.of(() ->
                beans.getBeanProvider(ConsumerObserver.class).orderedStream().toList());
        this.policies = SingletonSupplier.of(
                () -> beans.getBeanProvider(FailurePolicy.class).orderedStream().toList());
    }

    BeanFactory beans() {
        return beans;
    }

    void tell(Consumer<ConsumerObserver> news) {
        for (ConsumerObserver observer : observers.get()) {
            try {
                news.accept(observer);
            } catch (RuntimeException e) {
                broke(observer, e);
            }
        }
    }

    @Nullable
    Verdict askPolicies(Delivery delivery, Throwable failure) {
        for (FailurePolicy policy : policies.get()) {
            try {
                Verdict verdict = policy.judge(
                        requireNonNull(delivery.message), delivery.received().attempt(), failure);
                if (verdict != null) {
                    return verdict;
                }
            } catch (Verdict thrown) {
                return thrown;
            } catch (RuntimeException | Error e) {
                broke(policy, e);
            }
        }
        return null;
    }

    private void broke(Object bean, Throwable e) {
        String name = bean.getClass().getName();
        storm.log(
                "failures of " + name,
                () -> name + " failed, and is passed over: " + Traces.headline(e),
                () -> Traces.render(e));
    }
}
