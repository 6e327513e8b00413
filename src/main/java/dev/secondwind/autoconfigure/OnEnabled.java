package dev.secondwind.autoconfigure;

import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Binds {@code secondwind.enabled}, where Boot's property condition would read {@code yes} or a typo as off. */
final class OnEnabled implements Condition {

    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        return Binder.get(context.getEnvironment())
                .bind("secondwind.enabled", Boolean.class)
                .orElseGet(() -> true);
    }
}
