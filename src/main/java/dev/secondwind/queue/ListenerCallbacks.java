package dev.secondwind.queue;

import dev.secondwind.FailurePolicy;
import dev.secondwind.Verdict;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.policy.Decision;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;

/** The beans that have a say in failures or hear of them. One that throws must not cost a message. */
public final class ListenerCallbacks {

    private static final Log log = LogFactory.getLog(ListenerCallbacks.class);

    private final Supplier<List<ConsumerObserver>> observers;
    private final Supplier<List<FailurePolicy>> policies;
    private final RateLimitedLog rateLimited = new RateLimitedLog(log::warn);

    public ListenerCallbacks(BeanFactory beans) {

        this.observers = SingletonSupplier.of(() ->
                beans.getBeanProvider(ConsumerObserver.class).orderedStream().toList());
        this.policies = SingletonSupplier.of(
                () -> beans.getBeanProvider(FailurePolicy.class).orderedStream().toList());
    }

    public void succeeded(CoveredQueue queue, ReceivedMessage message, long nanos) {
        tell(observer -> observer.succeeded(queue, message, nanos));
    }

    public void failed(CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {
        tell(observer -> observer.failed(queue, message, nanos, failure, decision));
    }

    public void settled(CoveredQueue queue, ReceivedMessage message, Decision decision) {
        tell(observer -> observer.settled(queue, message, decision));
    }

    public void tell(Consumer<ConsumerObserver> news) {
        for (ConsumerObserver observer : observers.get()) {
            try {
                news.accept(observer);
            } catch (RuntimeException | Error e) {
                broke(observer, e);
            }
        }
    }

    public @Nullable Verdict askPolicies(Message message, int attempt, Throwable failure) {
        for (FailurePolicy policy : policies.get()) {
            try {
                Verdict verdict = policy.judge(message, attempt, failure);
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
        rateLimited.log(
                "failures of " + name,
                () -> name + " failed, and is passed over: " + StackTraces.headline(e),
                () -> StackTraces.render(e));
    }
}
