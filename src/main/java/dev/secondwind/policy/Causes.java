package dev.secondwind.policy;

import static java.util.Objects.requireNonNullElse;

import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.support.converter.MessageConversionException;
import org.springframework.core.retry.RetryException;
import org.springframework.messaging.MessagingException;
import org.springframework.messaging.handler.invocation.MethodArgumentResolutionException;

/** Reads a failure through the layers that Spring wraps around it. */
public final class Causes {

    private static final int LONGEST_CHAIN = 32;
    private static final String BOOT_RETRY_EXHAUSTED = "Retry Policy Exhausted";

    private Causes() {}

    /** The failure and its causes, outermost first. Safe on a cycle. */
    public static List<Throwable> chain(Throwable failure) {
        List<Throwable> chain = new ArrayList<>(4);
        for (Throwable t = failure; t != null && chain.size() < LONGEST_CHAIN && !chain.contains(t); t = t.getCause()) {
            chain.add(t);
        }
        return chain;
    }

    public static <T> @Nullable T find(Throwable failure, Class<T> type) {
        for (Throwable t : chain(failure)) {
            if (type.isInstance(t)) {
                return type.cast(t);
            }
        }
        return null;
    }

    /** What the application, or the conversion for it, threw. */
    public static Throwable unwrap(Throwable failure) {
        Throwable t = failure;
        for (int depth = 0; depth < LONGEST_CHAIN; depth++) {
            Throwable cause = t.getCause();
            if (cause == null || !isWrapper(t, cause)) {
                break;
            }
            // Boot's blocking retry ends every failure with a reject, which the application never asked for.
            boolean bootRetry =
                    cause instanceof AmqpRejectAndDontRequeueException && BOOT_RETRY_EXHAUSTED.equals(t.getMessage());
            t = bootRetry ? requireNonNullElse(cause.getCause(), cause) : cause;
        }
        return t;
    }

    /**
     * Whether the message can never be handled as it is. Like Spring, this looks no deeper than the unwrapped failure:
     * a conversion error inside the application's own exception is about some other data.
     */
    static boolean isFatal(Throwable unwrapped) {
        return unwrapped instanceof MessageConversionException
                || unwrapped instanceof org.springframework.messaging.converter.MessageConversionException
                || unwrapped instanceof MethodArgumentResolutionException
                || unwrapped instanceof NoSuchMethodException
                || unwrapped instanceof ClassCastException
                || isFromFunctionInput(unwrapped)
                || unwrapped.getClass().getName().equals("jakarta.validation.ConstraintViolationException");
    }

    /** Spring Cloud Function lets the parser's own exception out, and only its stack tells it from one of the function's. */
    private static boolean isFromFunctionInput(Throwable failure) {
        return failure.getClass().getName().contains(".jackson.")
                && Stream.of(failure.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("convertInputIfNecessary"));
    }

    private static boolean isWrapper(Throwable t, Throwable cause) {
        return t instanceof ListenerExecutionFailedException
                || t instanceof CompletionException
                || t instanceof UndeclaredThrowableException
                || t instanceof RetryException
                || (t instanceof MessagingException && !isFatal(t))
                || (t instanceof IllegalStateException && cause instanceof NoSuchMethodException);
    }
}
