package dev.secondwind.consume;

import dev.secondwind.policy.Causes;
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
final class Transactions {

    interface Work {
        void run() throws Throwable;
    }

    private final AbstractMessageListenerContainer container;
    private final @Nullable PlatformTransactionManager manager;
    private final TransactionAttribute attribute;

    Transactions(AbstractMessageListenerContainer container) {
        this.container = container;
        this.manager = Internals.find(container, "getTransactionManager");
        this.attribute = Internals.get(container, "getTransactionAttribute", TransactionAttribute.class);
    }

    /** As in Spring, an immediate ack commits, and so does what the container's rollback rules exempt. */
    boolean undoes(Throwable thrown) {
        return Causes.find(thrown, ImmediateAcknowledgeAmqpException.class) == null && !exempts(thrown);
    }

    boolean exempts(Throwable thrown) {
        return manager != null && !attribute.rollbackOn(thrown);
    }

    /** Whether each call can be rolled back by itself. With a transaction manager that takes a second connection, so only where needed. */
    boolean isolates(boolean callsAgain) {
        return container.isChannelTransacted() && (manager == null || callsAgain);
    }

    void isolated(Line line, List<Part> parts, Work work) throws Throwable {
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
        if (undo && line.channel.isOpen()) {
            line.rollBack(parts, manager == null);
        }
        if (thrown != null) {
            throw thrown;
        }
    }
}
