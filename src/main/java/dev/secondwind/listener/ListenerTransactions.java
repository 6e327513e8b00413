package dev.secondwind.listener;

import dev.secondwind.internals.Internals;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.RetryRules;
import dev.secondwind.retry.ChannelRetries;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttribute;

/** A container's transaction wraps the advice, so a failure that we swallowed would commit the listener's partial work. */
final class ListenerTransactions {

    interface Work {
        void run() throws Throwable;
    }

    private final AbstractMessageListenerContainer container;
    private final @Nullable PlatformTransactionManager manager;
    private final TransactionAttribute attribute;

    ListenerTransactions(AbstractMessageListenerContainer container) {
        this.container = container;
        this.manager = Internals.TRANSACTION_MANAGER.find(container);
        this.attribute = Internals.TRANSACTION_ATTRIBUTE.get(container);
    }

    /** As in Spring, an immediate ack commits, and so does what the rollback rules exempt. So does work whose reply failed. */
    boolean undoes(Throwable thrown) {
        return Causes.find(thrown, ImmediateAcknowledgeAmqpException.class) == null
                && !RetryRules.isWorkDone(thrown)
                && !exempts(thrown);
    }

    boolean exempts(Throwable thrown) {
        return manager != null && !attribute.rollbackOn(thrown);
    }

    /** Whether each call can be rolled back by itself. With a transaction manager that takes a second connection, so only where needed. */
    boolean isolates(boolean callsAgain) {
        return container.isChannelTransacted() && (manager == null || callsAgain);
    }

    void isolated(ChannelRetries retries, List<DeliveredMessage> messages, Work work) throws Throwable {
        TransactionStatus status = null;
        if (manager != null) {
            DefaultTransactionAttribute own = new DefaultTransactionAttribute(attribute);
            own.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
            status = manager.getTransaction(own);
        }
        Throwable thrown = null;
        try {
            work.run();
        } catch (Throwable t) {
            thrown = t;
        }
        boolean undo = thrown != null && undoes(thrown);
        if (manager != null && status != null) {
            if (undo) {
                manager.rollback(status);
            } else {
                manager.commit(status);
            }
        }
        if (undo && retries.channel().raw().isOpen()) {
            retries.acks()
                    .rollBack(messages.stream().map(DeliveredMessage::delivery).toList(), manager == null);
        }
        if (thrown != null) {
            throw thrown;
        }
    }
}
