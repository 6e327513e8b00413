package dev.secondwind.consume;

import dev.secondwind.Verdict;
import dev.secondwind.envelope.Traces;
import dev.secondwind.policy.Causes;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.listener.ConditionalRejectingErrorHandler;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.util.ErrorHandler;

/** The container's error handler, which no longer sees failures by itself once the advice keeps them from the container. */
final class ErrorHandlers {

    private final @Nullable ErrorHandler users;

    ErrorHandlers(AbstractMessageListenerContainer container) {
        ErrorHandler handler = container.getErrorHandler();
        this.users = isSpringsDefault(handler) ? null : handler;
        container.setErrorHandler(thrown -> {
            if (!(thrown instanceof RollBack)) {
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
            return users instanceof ConditionalRejectingErrorHandler
                            && "Fatal and x-death present".equals(verdict.getMessage())
                    ? Line.nacked(false, thrown)
                    : verdict;
        } catch (RuntimeException | Error broken) {
            if (!Causes.chain(broken).contains(thrown)) {
                Causes.unwrap(thrown)
                        .addSuppressed(new IllegalStateException("The error handler threw " + Traces.headline(broken)));
            }
            return thrown;
        }
    }

    /** The default handler would only log each failure again, with its body. */
    private static boolean isSpringsDefault(ErrorHandler handler) {
        return handler instanceof ConditionalRejectingErrorHandler
                && handler.getClass().getName().startsWith("org.springframework.amqp.")
                && Internals.get(handler, "getExceptionStrategy", Object.class)
                        .getClass()
                        .getName()
                        .startsWith("org.springframework.amqp.");
    }
}
