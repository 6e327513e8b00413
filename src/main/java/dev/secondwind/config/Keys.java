package dev.secondwind.config;

import java.beans.PropertyDescriptor;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.PropertyMatches;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Goes through the keys that were typed: refuses the unknown ones, and finds the consumers' names. Boot's own check
 * skips environment variables, and its map binding would read {@code ORDERBILLING} as a second {@code order-billing}.
 */
final class Keys {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("secondwind");

    private final Set<String> topKeys = keysOf(SecondWindProperties.class);
    private final Set<String> consumerKeys = keysOf(ConsumerProperties.class);
    private final Map<String, String> consumers = new LinkedHashMap<>();

    private Keys() {}

    static Collection<String> checkAndListConsumers(Environment environment) {
        Keys keys = new Keys();
        // Files first, as they spell a name as the user meant it.
        for (boolean variables : List.of(false, true)) {
            for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
                if (source instanceof IterableConfigurationPropertySource names
                        && variables == (source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource)) {
                    names.stream()
                            .filter(ROOT::isAncestorOf)
                            .map(source::getConfigurationProperty)
                            .filter(Objects::nonNull)
                            .forEach(property -> keys.check(property, variables));
                }
            }
        }
        return keys.consumers.values();
    }

    private void check(ConfigurationProperty property, boolean variable) {
        ConfigurationPropertyName name = property.getName();
        int length = name.getNumberOfElements();
        String section = name.getElement(1, Form.UNIFORM);
        boolean blank = property.getValue().toString().isBlank();
        if (!section.equals("consumers")) {
            // Kubernetes sets SECONDWIND_PORT and the like for a service of that name.
            boolean foreign = variable && topKeys.stream().noneMatch(key -> key.startsWith(section + "."));
            boolean emptySection = blank && topKeys.stream().anyMatch(key -> key.startsWith(key(name, 1) + "."));
            if (!foreign && !emptySection && !isKnown(topKeys, key(name, 1), variable)) {
                throw section.equals("defaults")
                        ? unknown(property, 2, RetryProperties.class)
                        : unknown(property, 1, SecondWindProperties.class);
            }
            return;
        }
        if (blank && length <= 3) {
            if (length == 3) {
                addConsumer(name, 3);
            }
            return;
        }
        // In a variable, an underscore may also stand for a dash, so the name ends where a known key begins.
        for (int end = 3; end < length && (variable || end == 3); end++) {
            if (isKnown(consumerKeys, key(name, end), variable)) {
                addConsumer(name, end);
                return;
            }
        }
        if (length <= 3) {
            throw new InvalidConfigurationPropertyValueException(
                    name.toString(),
                    property.getValue(),
                    "A consumer needs a name with keys under it, as in secondwind.consumers.billing.topic");
        }
        throw unknown(property, 3, ConsumerProperties.class);
    }

    private void addConsumer(ConfigurationPropertyName name, int end) {
        String typed = IntStream.range(2, end)
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .collect(Collectors.joining("-"));
        consumers.putIfAbsent(flat(typed), typed);
    }

    private static boolean isKnown(Set<String> keys, String key, boolean variable) {
        return keys.stream().anyMatch(known -> variable ? flat(known).equals(flat(key)) : known.equals(key));
    }

    private static String key(ConfigurationPropertyName name, int from) {
        return IntStream.range(from, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.UNIFORM))
                .filter(element -> !element.matches("[0-9]+"))
                .collect(Collectors.joining("."));
    }

    private static String flat(String key) {
        return key.replaceAll("[-_.]", "").toLowerCase(Locale.ROOT);
    }

    private static InvalidConfigurationPropertyValueException unknown(
            ConfigurationProperty property, int index, Class<?> type) {
        ConfigurationPropertyName name = property.getName();
        String typed = name.getElement(Math.min(index, name.getNumberOfElements() - 1), Form.UNIFORM);
        List<String> here = properties(type).map(PropertyDescriptor::getName).toList();
        Set<String> nested = new TreeSet<>(keysOf(type, DataObjectPropertyName::toDashedForm));
        nested.removeIf(key -> !flat(key.split("\\.", -1)[0]).equals(typed));
        String[] near = PropertyMatches.forField(typed, type, 3).getPossibleMatches();
        String fix;
        if (!nested.isEmpty()) {
            fix = "Use " + String.join(", ", nested);
        } else if (near.length > 0) {
            fix = "Did you mean "
                    + Stream.of(near).map(DataObjectPropertyName::toDashedForm).collect(Collectors.joining(" or "))
                    + "?";
        } else {
            fix = "The keys here are "
                    + here.stream().map(DataObjectPropertyName::toDashedForm).collect(Collectors.joining(", "));
        }
        return new InvalidConfigurationPropertyValueException(
                name.toString(), property.getValue(), "There is no such property. " + fix);
    }

    private static Set<String> keysOf(Class<?> type) {
        return keysOf(type, Keys::flat);
    }

    private static Set<String> keysOf(Class<?> type, UnaryOperator<String> spelling) {
        Set<String> keys = new HashSet<>();
        properties(type).forEach(property -> {
            ResolvableType declared = ResolvableType.forMethodReturnType(property.getReadMethod());
            Class<?> value = (declared.toClass() == List.class ? declared.getGeneric() : declared).toClass();
            String key = spelling.apply(property.getName());
            if (value.getSimpleName().endsWith("Properties")) {
                keysOf(value, spelling).forEach(inner -> keys.add(key + "." + inner));
            } else {
                keys.add(key);
            }
        });
        return keys;
    }

    private static Stream<PropertyDescriptor> properties(Class<?> type) {
        return Stream.of(BeanUtils.getPropertyDescriptors(type))
                .filter(property -> !property.getName().equals("class"));
    }
}
