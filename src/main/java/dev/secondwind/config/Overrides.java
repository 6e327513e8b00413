package dev.secondwind.config;

import dev.secondwind.Retries;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringValueResolver;

/**
 * What a listener's own declaration says: its annotation, or its Cloud Stream binding.
 *
 * @param source names that declaration in messages
 * @param chosen wins over {@code secondwind.defaults}
 * @param implied applies only where nothing else says anything
 * @param group empty if it has none
 */
public record Overrides(String source, RetryProperties chosen, RetryProperties implied, String group) {

    public static Overrides of(Retries annotation, String where, StringValueResolver placeholders) {
        String source = "@Retries(" + where + ")";
        Function<String, @Nullable String> text =
                typed -> typed.isEmpty() ? null : placeholders.resolveStringValue(typed);
        RetryProperties chosen = new RetryProperties();
        String delays = text.apply(annotation.delays());
        chosen.setDelays(delays == null ? null : List.of(delays));
        if (annotation.exponential().length > 1) {
            throw Layers.invalid(source + ".exponential", annotation.exponential().length, "give at most one");
        }
        for (Retries.Exponential typed : annotation.exponential()) {
            ExponentialProperties exponential = new ExponentialProperties();
            exponential.setInitial(text.apply(typed.initial()));
            exponential.setMultiplier(typed.multiplier());
            exponential.setMaximum(text.apply(typed.maximum()));
            exponential.setRetries(typed.retries());
            chosen.setExponential(exponential);
        }
        chosen.setOrdered(convert(source + ".ordered", text.apply(annotation.ordered()), Boolean.class));
        chosen.getInProcess()
                .setAttempts(convert(
                        source + ".inProcessAttempts", text.apply(annotation.inProcessAttempts()), Integer.class));
        chosen.setTimeout(text.apply(annotation.timeout()));
        chosen.setMaxAge(text.apply(annotation.maxAge()));
        chosen.setRetryOn(Stream.of(annotation.retryOn()).map(Class::getName).toList());
        chosen.setDeadLetterOn(
                Stream.of(annotation.deadLetterOn()).map(Class::getName).toList());
        return new Overrides(source, chosen, new RetryProperties(), "");
    }

    private static <T> @Nullable T convert(String property, @Nullable String text, Class<T> type) {
        try {
            return org.springframework.core.convert.support.DefaultConversionService.getSharedInstance()
                    .convert(text, type);
        } catch (org.springframework.core.convert.ConversionException e) {
            throw Layers.invalid(
                    property, text, type == Boolean.class ? "write true or false" : "write a whole number");
        }
    }
}
