package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.envelope.SafeText;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.util.StringUtils;

/** The places where a setting can be, most specific first. The first that has a key wins. */
record PropertyLayers(List<Layer> layers) {

    /** @param prefix what to put before a key to name it to the user */
    record Layer(String prefix, ConsumerProperties values) {}

    PropertyLayers under(Layer top) {
        return new PropertyLayers(Stream.concat(Stream.of(top), layers.stream()).toList());
    }

    /** @param parser throws {@link IllegalArgumentException} with what is wrong and how to mend it */
    <T, R> @Nullable R find(String key, Function<ConsumerProperties, @Nullable T> getter, Function<T, R> parser) {
        for (Layer layer : layers) {
            T value = getter.apply(layer.values());
            if (value != null) {
                return parse(layer.prefix() + "." + key, value, parser);
            }
        }
        return null;
    }

    <T, R> R get(String key, Function<ConsumerProperties, @Nullable T> getter, Function<T, R> parser, R otherwise) {
        return requireNonNullElse(find(key, getter, parser), otherwise);
    }

    /** The full name of the key where it is set, or else where the user would set it. */
    String name(String key, Function<ConsumerProperties, @Nullable Object> getter) {
        return layers.stream()
                        .filter(layer -> getter.apply(layer.values()) != null)
                        .findFirst()
                        .orElse(layers.get(0))
                        .prefix()
                + "." + key;
    }

    static <T, R> R parse(String property, T value, Function<T, R> parser) {
        try {
            return parser.apply(value);
        } catch (IllegalArgumentException e) {
            throw invalid(property, value, String.valueOf(e.getMessage()));
        }
    }

    static InvalidConfigurationPropertyValueException invalid(String property, @Nullable Object value, String fix) {
        Object shown = value instanceof List<?> list
                ? SafeText.line(StringUtils.collectionToDelimitedString(list, ", "), 200)
                : value;
        return new InvalidConfigurationPropertyValueException(property, shown, StringUtils.capitalize(fix));
    }
}
