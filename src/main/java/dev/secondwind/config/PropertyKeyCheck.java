package dev.secondwind.config;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.RecordComponent;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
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
final class PropertyKeyCheck {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("secondwind");
    private static final List<RecordComponent> TOP = componentsOf(SecondWindProperties.class);
    private static final List<RecordComponent> CONSUMER = componentsOf(ConsumerProperties.class);
    private static final List<RecordComponent> DEFAULTS = CONSUMER.stream()
            .filter(component -> !ConsumerProperties.ENTRY_ONLY.contains(component.getName()))
            .toList();

    private final Set<String> topKeys = keysOf(TOP);
    private final Set<String> consumerKeys = keysOf(CONSUMER);
    private final Map<String, String> consumers = new LinkedHashMap<>();

    private PropertyKeyCheck() {}

    static Collection<String> checkAndListConsumers(Environment environment) {
        PropertyKeyCheck keys = new PropertyKeyCheck();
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
        String section = name.getElement(1, Form.UNIFORM);
        if (section.equals("consumers")) {
            checkConsumer(property, variable);
            return;
        }
        // Kubernetes sets SECONDWIND_PORT and the like for a service of that name.
        boolean foreign =
                variable && topKeys.stream().noneMatch(key -> flat(key).startsWith(section + "."));
        boolean emptySection =
                isBlank(property) && topKeys.stream().anyMatch(key -> flat(key).startsWith(key(name, 1) + "."));
        String key = find(topKeys, name, 1, variable);
        if (key != null) {
            requireBindable(property, variable, "secondwind" + key);
        } else if (!foreign && !emptySection) {
            throw section.equals("defaults") ? unknown(property, 2, DEFAULTS) : unknown(property, 1, TOP);
        }
    }

    private void checkConsumer(ConfigurationProperty property, boolean variable) {
        ConfigurationPropertyName name = property.getName();
        int length = name.getNumberOfElements();
        if (isBlank(property) && length <= 3) {
            if (length == 3) {
                addConsumer(name, 3);
            }
            return;
        }
        boolean list = length > 2
                && name.isNumericIndex(2)
                && name.getElement(2, Form.UNIFORM).equals("0");
        if (length <= 3 || list) {
            throw invalid(
                    property, "A consumer needs a name with keys under it, as in secondwind.consumers.billing.topic");
        }
        // In a variable, an underscore may also stand for a dash, so the name ends where a known key begins.
        for (int end = 3; end < length && (variable || end == 3); end++) {
            String key = find(consumerKeys, name, end, variable);
            if (key != null) {
                requireBindable(property, variable, "secondwind.consumers." + addConsumer(name, end) + key);
                return;
            }
        }
        throw unknown(property, variable ? length - 1 : 3, CONSUMER);
    }

    /** Boot reads a variable in which every dash is dropped, or every dash is an underscore, and ignores a mixture. */
    private static void requireBindable(ConfigurationProperty property, boolean variable, String meant) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(meant, '.');
        if (variable && requireNonNull(property.getSource()).getConfigurationProperty(name) == null) {
            String spelling = IntStream.range(0, name.getNumberOfElements())
                    .mapToObj(i -> name.getElement(i, Form.UNIFORM).toUpperCase(Locale.ROOT))
                    .collect(Collectors.joining("_"));
            throw invalid(property, "Spring Boot would ignore this variable. Name it " + spelling);
        }
    }

    /** Returns the name as it was first spelt. */
    private String addConsumer(ConfigurationPropertyName name, int end) {
        String typed = IntStream.range(2, end)
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .collect(Collectors.joining("-"));
        return consumers.computeIfAbsent(flat(typed).replace(".", ""), same -> typed);
    }

    /** The known key that the rest of the name spells, with a dot before each part and with its list indexes; or null. */
    private static @Nullable String find(Set<String> keys, ConfigurationPropertyName name, int from, boolean variable) {
        return keys.stream()
                .map(known -> spell(known, name, from, variable))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private static @Nullable String spell(String known, ConfigurationPropertyName name, int from, boolean variable) {
        StringBuilder key = new StringBuilder();
        int length = name.getNumberOfElements();
        int next = from;
        for (String part : known.split("\\.", -1)) {
            StringBuilder typed = new StringBuilder();
            while (next < length
                    && (typed.isEmpty()
                            || (variable && typed.length() < flat(part).length()))) {
                typed.append(name.getElement(next++, Form.UNIFORM));
            }
            if (!flat(part).contentEquals(typed)) {
                return null;
            }
            key.append('.').append(part);
            while (next < length && name.getElement(next, Form.UNIFORM).matches("[0-9]+")) {
                key.append('[').append(name.getElement(next++, Form.UNIFORM)).append(']');
            }
        }
        return next == length ? key.toString() : null;
    }

    private static boolean isBlank(ConfigurationProperty property) {
        return property.getValue().toString().isBlank();
    }

    private static InvalidConfigurationPropertyValueException invalid(ConfigurationProperty property, String fix) {
        return new InvalidConfigurationPropertyValueException(property.getName().toString(), property.getValue(), fix);
    }

    private static String key(ConfigurationPropertyName name, int from) {
        return IntStream.range(from, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.UNIFORM))
                .filter(element -> !element.matches("[0-9]+"))
                .collect(Collectors.joining("."));
    }

    private static String flat(String key) {
        return key.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
    }

    private static InvalidConfigurationPropertyValueException unknown(
            ConfigurationProperty property, int index, List<RecordComponent> known) {
        ConfigurationPropertyName name = property.getName();
        String typed = name.getElement(Math.min(index, name.getNumberOfElements() - 1), Form.UNIFORM);
        List<String> here = known.stream().map(RecordComponent::getName).toList();
        Set<String> nested = new TreeSet<>(keysOf(known));
        nested.removeIf(key -> !flat(key.split("\\.", -1)[0]).equals(typed));
        List<String> near = Stream.of(
                        PropertyMatches.forField(typed, known.get(0).getDeclaringRecord(), 3)
                                .getPossibleMatches())
                .filter(here::contains)
                .toList();
        String fix;
        if (!nested.isEmpty()) {
            fix = "Use " + String.join(", ", nested);
        } else if (index == 1
                && DEFAULTS.stream().anyMatch(key -> flat(key.getName()).equals(typed))) {
            fix = "Move it under secondwind.defaults";
        } else if (!near.isEmpty()) {
            fix = "Did you mean "
                    + near.stream().map(DataObjectPropertyName::toDashedForm).collect(Collectors.joining(" or "))
                    + "?";
        } else {
            fix = "The keys here are "
                    + here.stream().map(DataObjectPropertyName::toDashedForm).collect(Collectors.joining(", "));
        }
        if (name.toString().matches(".*(webhook|url).*")) {
            // Boot would print the value of an invalid property, and this one is likely a secret.
            throw new IllegalArgumentException(name + ": There is no such property. " + fix);
        }
        return invalid(property, "There is no such property. " + fix);
    }

    private static Set<String> keysOf(List<RecordComponent> components) {
        Set<String> keys = new HashSet<>();
        for (RecordComponent component : components) {
            ResolvableType declared = ResolvableType.forType(component.getGenericType());
            Class<?> value = (declared.toClass() == List.class ? declared.getGeneric() : declared).toClass();
            String key = DataObjectPropertyName.toDashedForm(component.getName());
            if (value.isRecord()) {
                keysOf(value == ConsumerProperties.class ? DEFAULTS : componentsOf(value))
                        .forEach(inner -> keys.add(key + "." + inner));
            } else {
                keys.add(key);
            }
        }
        return keys;
    }

    private static List<RecordComponent> componentsOf(Class<?> type) {
        return Stream.of(type.getRecordComponents())
                .sorted(Comparator.comparing(RecordComponent::getName))
                .toList();
    }
}
