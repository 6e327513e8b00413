package dev.secondwind.send;

import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.Assert;

/** Holds one send until its transaction has ended. */
final class AfterCommit implements TransactionSynchronization {

    private static final Log log = LogFactory.getLog(AfterCommit.class);

    private final SendAddress address;
    private final Supplier<String> send;
    private final CompletableFuture<String> result = new CompletableFuture<>();

    /** Rolling back to one of these leaves the work that came with the message in place. */
    private final Set<Object> laterSavepoints = Collections.newSetFromMap(new IdentityHashMap<>());

    private boolean undone;

    private AfterCommit(SendAddress address, Supplier<String> send) {
        this.address = address;
        this.send = send;
    }

    static CompletableFuture<String> register(SendAddress address, Supplier<String> send) {
        Assert.state(
                TransactionSynchronizationManager.isSynchronizationActive()
                        && TransactionSynchronizationManager.isActualTransactionActive(),
                "sendAfterCommit needs a transaction on this thread. Call it from a @Transactional method, or use send");
        AfterCommit waiting = new AfterCommit(address, send);
        TransactionSynchronizationManager.registerSynchronization(waiting);
        return waiting.result;
    }

    @Override
    public void savepoint(Object savepoint) {
        laterSavepoints.add(savepoint);
    }

    @Override
    public void savepointRollback(Object savepoint) {
        undone |= !laterSavepoints.contains(savepoint);
    }

    @Override
    public void afterCompletion(int status) {
        if (undone || status == STATUS_ROLLED_BACK) {
            result.completeExceptionally(address.failure(Reason.NOT_SENT, "its transaction rolled back", 0, null));
            return;
        }
        try {
            if (status != STATUS_COMMITTED) {
                throw address.failure(Reason.NOT_SENT, "it is not known whether its transaction committed", 0, null);
            }
            result.complete(send.get());
        } catch (SendException e) {
            // Few callers look at the future, and there is no one left to throw to.
            log.error("A send after commit failed. " + e.getMessage());
            result.completeExceptionally(e);
        }
    }
}
