package dev.secondwind.policy;

import static java.util.Objects.requireNonNullElse;

import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.listener.adapter.ReplyFailureException;
import org.springframework.amqp.support.converter.MessageConversionException;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.core.retry.RetryException;
import org.springframework.messaging.MessagingException;
import org.springframework.messaging.handler.invocation.MethodArgumentResolutionException;

/** Reads a failure through the layers that Spring wraps around it. */
public final class Causes {

    private static final int LONGEST_CHAIN = 32;
    private static final String BOOT_RETRY_EXHAUSTED = "Retry Policy Exhausted";

    private static final StackTraceElement[] NO_FRAMES = {};

    /** What a converter makes of a message that names no type. */
    private static final Pattern UNTYPED_PAYLOAD = Pattern.compile(" for class (java\\.|\\[B)");

    private Causes() {}

    /** The failure and its causes, outermost first. Safe on a cycle. */
    public static List<Throwable> chain(Throwable failure) {
        List<Throwable> chain = new ArrayList<>(4);
        for (Throwable t = failure; t != null && chain.size() < LONGEST_CHAIN && !chain.contains(t); t = causeOf(t)) {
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

    /** The stack, or as much of it as an override of {@code getStackTrace} will give. */
    public static StackTraceElement[] frames(Throwable failure) {
        try {
            StackTraceElement[] frames = failure.getStackTrace();
            return Arrays.asList(frames).contains(null) ? NO_FRAMES : frames;
        } catch (RuntimeException | Error broken) {
            return NO_FRAMES;
        }
    }

    /** What the application, or the conversion for it, threw. */
    public static Throwable unwrap(Throwable failure) {
        Throwable t = failure;
        for (int depth = 0; depth < LONGEST_CHAIN; depth++) {
            Throwable cause = causeOf(t);
            if (t instanceof ReplyFailureException) {
                return new ReplyNotSentException(cause);
            }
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
        return isUnreadable(unwrapped) && chain(unwrapped).stream().noneMatch(Causes::namesUnknownType);
    }

    /** Whether the message has a type that this instance lacks. During a rolling deploy, a newer one may have it. */
    private static boolean namesUnknownType(Throwable t) {
        if (t instanceof NoSuchMethodException) {
            return !UNTYPED_PAYLOAD.matcher(String.valueOf(t.getMessage())).find();
        }
        // By name, as Jackson is optional and comes in two packages.
        String name = t.getClass().getName();
        return t instanceof ClassNotFoundException
                || (name.endsWith(".jackson.databind.exc.InvalidTypeIdException") && property(t, "typeId") != null)
                || (name.endsWith(".jackson.databind.exc.InvalidFormatException")
                        && property(t, "targetType") instanceof Class<?> type
                        && type.isEnum());
    }

    private static @Nullable Object property(Throwable t, String name) {
        return new BeanWrapperImpl(t).getPropertyValue(name);
    }

    private static @Nullable Throwable causeOf(Throwable failure) {
        try {
            return failure.getCause();
        } catch (RuntimeException | Error broken) {
            return null;
        }
    }

    private static boolean isUnreadable(Throwable unwrapped) {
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
                && Stream.of(frames(failure))
                        .anyMatch(frame -> frame.getMethodName().equals("convertInputIfNecessary"));
    }

    private static boolean isWrapper(Throwable t, Throwable cause) {
        return t instanceof ListenerExecutionFailedException
                || t instanceof CompletionException
                || t instanceof UndeclaredThrowableException
                || t instanceof RetryException
                || (t instanceof MessagingException && !isUnreadable(t))
                || (t instanceof IllegalStateException && cause instanceof NoSuchMethodException);
    }
}
