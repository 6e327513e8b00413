package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.PropertyLayers.Layer;
import dev.secondwind.policy.Breaker;
import dev.secondwind.policy.CallSettings;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.ExceptionRule;
import dev.secondwind.policy.Schedule;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** Reads the keys that say when and how often a listener is called. */
final class PolicyParser {

    private static final Duration LONGEST_AGE = Duration.ofDays(3_650);
    private static final Duration LONGEST_WAIT = Duration.ofDays(1);
    private static final Duration LONGEST_BACK_OFF = Duration.ofMinutes(1);

    private PolicyParser() {}

    /** The first layer with either way of giving a schedule wins. */
    static Schedule schedule(PropertyLayers layers) {
        for (Layer layer : layers.layers()) {
            List<String> delays = layer.values().delays();
            ExponentialProperties exponential = layer.values().exponential();
            if (delays != null && exponential != null) {
                throw PropertyLayers.invalid(
                        layer.prefix() + ".delays", delays, "exponential is set too. Keep one of the two");
            } else if (delays != null) {
                return PropertyLayers.parse(layer.prefix() + ".delays", delays, Schedule::parse);
            } else if (exponential != null) {
                return exponential(layer.prefix() + ".exponential.", exponential);
            }
        }
        return Schedule.DEFAULT;
    }

    /** Rules add up over the layers, and the most specific layer's rule for a class wins. */
    static List<ExceptionRule> rules(PropertyLayers layers, Schedule schedule) {
        Map<Class<?>, ExceptionRule> all = new LinkedHashMap<>();
        for (Layer layer : layers.layers()) {
            ConsumerProperties values = layer.values();
            Map<Class<?>, ExceptionRule> own = new LinkedHashMap<>();
            add(own, layer.prefix() + ".retry-on", values.retryOn(), schedule);
            add(own, layer.prefix() + ".dead-letter-on", values.deadLetterOn(), null);
            List<ExceptionDelaysProperties> others = requireNonNullElse(values.delaysOn(), List.of());
            for (int i = 0; i < others.size(); i++) {
                String prefix = layer.prefix() + ".delays-on[" + i + "].";
                Schedule other = PropertyLayers.parse(
                        prefix + "delays",
                        required(prefix + "delays", others.get(i).delays()),
                        Schedule::parse);
                add(
                        own,
                        prefix + "exception",
                        List.of(required(prefix + "exception", others.get(i).exception())),
                        other);
            }
            own.forEach(all::putIfAbsent);
        }
        return List.copyOf(all.values());
    }

    static @Nullable Duration age(
            PropertyLayers layers, String key, Function<ConsumerProperties, @Nullable String> getter) {
        return optional(layers, key, getter, LONGEST_AGE);
    }

    static Duration longestWait(PropertyLayers layers) {
        return requireNonNullElse(
                optional(layers, "shorten-delays-to", ConsumerProperties::shortenDelaysTo, Schedule.LONGEST_DELAY),
                Schedule.LONGEST_DELAY);
    }

    private static Duration shortened(PropertyLayers layers, Duration wait) {
        return Collections.min(List.of(wait, longestWait(layers)));
    }

    static CallSettings calls(PropertyLayers layers) {
        for (Layer layer : layers.layers()) {
            InProcessProperties given = layer.values().inProcess();
            if (given.bean() != null && (given.attempts() != null || given.backOff() != null)) {
                throw PropertyLayers.invalid(
                        layer.prefix() + ".in-process.bean",
                        given.bean(),
                        "the bean has its own attempts and back-off. Remove those keys, or this one");
            }
        }
        String bean = layers.layers().stream()
                .map(layer -> layer.values().inProcess())
                .filter(given -> given.bean() != null || given.attempts() != null)
                .findFirst()
                .map(InProcessProperties::bean)
                .map(String::strip)
                .orElse(null);
        int attempts =
                layers.get("in-process.attempts", given -> given.inProcess().attempts(), count(100), 1);
        return new CallSettings(
                bean == null ? attempts : 1,
                shortened(
                        layers,
                        layers.get(
                                "in-process.back-off",
                                given -> given.inProcess().backOff(),
                                text -> Durations.parse(text, LONGEST_BACK_OFF),
                                Duration.ofMillis(100))),
                bean,
                optional(layers, "timeout", ConsumerProperties::timeout, LONGEST_WAIT),
                breaker(layers));
    }

    private static Breaker.@Nullable Limits breaker(PropertyLayers layers) {
        Breaker.Limits limits = new Breaker.Limits(
                layers.get("breaker.window", given -> given.breaker().window(), count(10_000), 20),
                layers.get(
                        "breaker.failure-rate",
                        given -> given.breaker().failureRate(),
                        rate -> {
                            Assert.isTrue(rate > 0 && rate <= 1, "write a share above 0 and up to 1, as in 0.9");
                            return rate;
                        },
                        0.9),
                shortened(
                        layers,
                        layers.get(
                                "breaker.probe-interval",
                                given -> given.breaker().probeInterval(),
                                text -> positive(text, LONGEST_WAIT),
                                Duration.ofSeconds(5))));
        return layers.get("breaker.enabled", given -> given.breaker().enabled(), Function.identity(), false)
                ? limits
                : null;
    }

    private static Schedule exponential(String prefix, ExponentialProperties given) {
        Duration initial = PropertyLayers.parse(
                prefix + "initial",
                required(prefix + "initial", given.initial()),
                text -> positive(text, Schedule.LONGEST_DELAY));
        int retries = PropertyLayers.parse(
                prefix + "retries", required(prefix + "retries", given.retries()), count(Schedule.MOST_RETRIES));
        if (!(given.multiplier() >= 1) || Double.isInfinite(given.multiplier())) {
            throw PropertyLayers.invalid(
                    prefix + "multiplier", given.multiplier(), "write a number from 1, as in 2 or 1.5");
        }
        String maximum = given.maximum();
        return PropertyLayers.parse(
                prefix + "maximum",
                requireNonNullElse(maximum, ""),
                text -> Schedule.exponential(
                        initial,
                        given.multiplier(),
                        maximum == null ? null : Durations.parse(text, Schedule.LONGEST_DELAY),
                        retries));
    }

    private static void add(
            Map<Class<?>, ExceptionRule> rules,
            String property,
            @Nullable List<String> names,
            @Nullable Schedule schedule) {
        for (String name : NameChecks.items(requireNonNullElse(names, List.of()))) {
            Class<?> type = ClassUtils.isPresent(name, null) ? ClassUtils.resolveClassName(name, null) : Object.class;
            if (!Throwable.class.isAssignableFrom(type)) {
                throw PropertyLayers.invalid(
                        property,
                        name,
                        "there is no such exception class. Write its full name, as in java.io.IOException");
            }
            if (rules.put(type, new ExceptionRule(type, schedule)) != null) {
                throw PropertyLayers.invalid(
                        property, name, "another of retry-on, dead-letter-on and delays-on names it too. Keep one");
            }
        }
    }

    /** "none" turns off for one consumer what the defaults turn on. */
    private static @Nullable Duration optional(
            PropertyLayers layers, String key, Function<ConsumerProperties, @Nullable String> getter, Duration limit) {
        return layers.get(
                        key,
                        getter,
                        text -> text.strip().equalsIgnoreCase("none")
                                ? Optional.<Duration>empty()
                                : Optional.of(positive(text, limit)),
                        Optional.<Duration>empty())
                .orElse(null);
    }

    private static Duration positive(String text, Duration limit) {
        Duration duration = Durations.parse(text, limit);
        Assert.isTrue(!duration.isZero(), "it must be more than zero");
        return duration;
    }

    static UnaryOperator<Integer> count(int most) {
        return number -> {
            Assert.isTrue(number >= 1 && number <= most, "write a number from 1 to " + most);
            return number;
        };
    }

    private static <T> T required(String property, @Nullable T value) {
        if (value == null) {
            throw PropertyLayers.invalid(property, "", "it is missing. Set it too");
        }
        return value;
    }
}
