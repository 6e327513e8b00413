package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Reads the settings that Spring's containers keep behind protected getters. */
final class Internals {

    private Internals() {}

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    static <T> @Nullable T find(Object target, String getter) {
        Method method = requireNonNull(
                ReflectionUtils.findMethod(target.getClass(), getter),
                () -> "This version of Spring AMQP has no " + getter + "(), so Second Wind cannot work with it");
        ReflectionUtils.makeAccessible(method);
        return (T) ReflectionUtils.invokeMethod(method, target);
    }

    static <T> T get(Object target, String getter, Class<T> type) {
        return type.cast(requireNonNull(Internals.<Object>find(target, getter)));
    }
}
