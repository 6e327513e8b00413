package dev.secondwind.config;

import dev.secondwind.Retries;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.StringValueResolver;

/**
 * What a listener's own declaration says: its annotation, or its Cloud Stream binding.
 *
 * @param source names that declaration in messages
 * @param chosen wins over {@code secondwind.defaults}
 * @param implied applies only where nothing else says anything
 * @param group empty if it has none
 */
public record ListenerOverrides(String source, ConsumerProperties chosen, ConsumerProperties implied, String group) {

    public static ListenerOverrides of(Retries annotation, String where, StringValueResolver placeholders) {
        String source = "@Retries(" + where + ")";
        Function<String, @Nullable String> text =
                given -> given.isEmpty() ? null : placeholders.resolveStringValue(given);
        Map<String, @Nullable Object> chosen = new HashMap<>();
        String delays = text.apply(annotation.delays());
        chosen.put("delays", delays == null ? null : List.of(delays));
        if (annotation.exponential().length > 1) {
            throw PropertyLayers.invalid(source + ".exponential", annotation.exponential().length, "give at most one");
        }
        for (Retries.Exponential exponential : annotation.exponential()) {
            chosen.put("exponential.initial", text.apply(exponential.initial()));
            chosen.put("exponential.multiplier", exponential.multiplier());
            chosen.put("exponential.maximum", text.apply(exponential.maximum()));
            chosen.put("exponential.retries", exponential.retries());
        }
        chosen.put("ordered", convert(source + ".ordered", text.apply(annotation.ordered()), Boolean.class));
        chosen.put(
                "in-process.attempts",
                convert(source + ".inProcessAttempts", text.apply(annotation.inProcessAttempts()), Integer.class));
        chosen.put("ordered-by", text.apply(annotation.orderedBy()));
        chosen.put(
                "parallel-keys",
                convert(source + ".parallelKeys", text.apply(annotation.parallelKeys()), Integer.class));
        chosen.put("after-parking", text.apply(annotation.afterParking()));
        chosen.put("timeout", text.apply(annotation.timeout()));
        chosen.put("max-age", text.apply(annotation.maxAge()));
        chosen.put(
                "retry-on", Stream.of(annotation.retryOn()).map(Class::getName).toList());
        chosen.put(
                "dead-letter-on",
                Stream.of(annotation.deadLetterOn()).map(Class::getName).toList());
        return of(source, chosen, Map.of(), "");
    }

    /** Both maps have the keys of {@code secondwind.defaults}, without that prefix. */
    public static ListenerOverrides of(
            String source,
            Map<String, ? extends @Nullable Object> chosen,
            Map<String, ? extends @Nullable Object> implied,
            String group) {
        return new ListenerOverrides(source, ConsumerProperties.of(chosen), ConsumerProperties.of(implied), group);
    }

    private static <T> @Nullable T convert(String property, @Nullable String text, Class<T> type) {
        try {
            return DefaultConversionService.getSharedInstance().convert(text, type);
        } catch (ConversionException e) {
            throw PropertyLayers.invalid(
                    property, text, type == Boolean.class ? "write true or false" : "write a whole number");
        }
    }
}
