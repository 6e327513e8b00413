package dev.secondwind.consume;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Reads the settings that Spring keeps to itself. The tests pin each one that we depend on. */
public final class Internals {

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

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public static <T> @Nullable T field(Object target, String name) {
        return (T) new org.springframework.beans.DirectFieldAccessor(target).getPropertyValue(name);
    }
}
