package dev.secondwind.listener;

import dev.secondwind.Verdict;
import dev.secondwind.ack.Nacks;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.internals.Internals;
import dev.secondwind.policy.Causes;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.listener.ConditionalRejectingErrorHandler;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.util.ErrorHandler;

/** The container's error handler, which no longer sees failures by itself once the advice keeps them from the container. */
final class ContainerErrorHandler {

    private static final String SPRING_AMQP = "org.springframework.amqp.";

    private final @Nullable ErrorHandler users;

    ContainerErrorHandler(AbstractMessageListenerContainer container) {
        ErrorHandler handler = container.getErrorHandler();
        this.users = isSpringsDefault(handler) ? null : handler;
        container.setErrorHandler(thrown -> {
            if (!(thrown instanceof RollbackRequest)) {
                handler.handleError(thrown);
            }
        });
    }

    /** Tells the application's own handler, and returns the failure as that handler left it. */
    Throwable consult(Throwable thrown) {
        if (users == null) {
            return thrown;
        }
        try {
            users.handleError(thrown);
            return thrown;
        } catch (Verdict verdict) {
            return verdict.causedBy(Causes.unwrap(thrown));
        } catch (AmqpRejectAndDontRequeueException verdict) {
            return verdict.getCause() == null
                    ? new AmqpRejectAndDontRequeueException(String.valueOf(verdict.getMessage()), thrown)
                    : verdict;
        } catch (ImmediateRequeueAmqpException verdict) {
            return verdict.getCause() == null ? new ImmediateRequeueAmqpException(thrown) : verdict;
        } catch (ImmediateAcknowledgeAmqpException verdict) {
            // Spring's handler drops a fatal message that has x-death, to end a loop that we do not have.
            return isThrownBySpring(verdict) ? Nacks.asFailure(false, thrown) : verdict;
        } catch (RuntimeException | Error broken) {
            if (!Causes.chain(broken).contains(thrown)) {
                Causes.unwrap(thrown)
                        .addSuppressed(
                                new IllegalStateException("The error handler threw " + StackTraces.headline(broken)));
            }
            return thrown;
        }
    }

    /** Only the application may discard a message. */
    private static boolean isThrownBySpring(Throwable verdict) {
        StackTraceElement[] frames = verdict.getStackTrace();
        return frames.length > 0 && frames[0].getClassName().startsWith(SPRING_AMQP);
    }

    /** The default handler would only log each failure again, with its body. */
    private static boolean isSpringsDefault(ErrorHandler handler) {
        return handler instanceof ConditionalRejectingErrorHandler
                && handler.getClass().getName().startsWith(SPRING_AMQP)
                && Internals.EXCEPTION_STRATEGY
                        .get(handler)
                        .getClass()
                        .getName()
                        .startsWith(SPRING_AMQP);
    }
}
