package dev.secondwind.listener;

import dev.secondwind.ack.ContainerState;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.policy.Causes;
import io.micrometer.observation.Observation;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;

/** One container's listener, with what surrounds its calls: transactions, the error handler and other advice. */
public final class ContainerListener {

    private final AbstractMessageListenerContainer container;
    private final ContainerState state;
    private final ContainerErrorHandler errorHandler;
    private final ListenerTransactions transactions;
    private volatile boolean onlyOurAdvice;

    public ContainerListener(AbstractMessageListenerContainer container, ContainerState state) {
        this.container = container;
        this.state = state;
        this.errorHandler = new ContainerErrorHandler(container);
        this.transactions = new ListenerTransactions(container);
    }

    /** Says whether nothing of the application's stands between our advice and the listener. */
    public void onlyOurAdvice(boolean only) {
        onlyOurAdvice = only;
    }

    boolean isCalledDirectly(Object listener) {
        return onlyOurAdvice && listener.equals(container.getMessageListener());
    }

    ListenerTransactions transactions() {
        return transactions;
    }

    /** Tells the observation and the application's error handler, and returns the failure as that handler left it. */
    public Throwable report(Throwable thrown) {
        Observation observation = state.observation();
        if (observation != null) {
            observation.error(StackTraces.printable(Causes.unwrap(thrown)));
        }
        return errorHandler.consult(thrown);
    }
}
