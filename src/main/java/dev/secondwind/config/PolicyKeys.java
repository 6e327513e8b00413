package dev.secondwind.config;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.config.Layers.Layer;
import dev.secondwind.policy.Breaker;
import dev.secondwind.policy.Calls;
import dev.secondwind.policy.Durations;
import dev.secondwind.policy.Rule;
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
final class PolicyKeys {

    private static final Duration LONGEST_AGE = Duration.ofDays(3_650);
    private static final Duration LONGEST_WAIT = Duration.ofDays(1);
    private static final Duration LONGEST_BACK_OFF = Duration.ofMinutes(1);

    private PolicyKeys() {}

    /** The first layer with either way of giving a schedule wins. */
    static Schedule schedule(Layers layers) {
        for (Layer layer : layers.layers()) {
            List<String> delays = layer.values().getDelays();
            ExponentialProperties exponential = layer.values().getExponential();
            if (delays != null && exponential != null) {
                throw Layers.invalid(layer.prefix() + ".delays", delays, "exponential is set too. Keep one of the two");
            } else if (delays != null) {
                return Layers.parse(layer.prefix() + ".delays", delays, Schedule::parse);
            } else if (exponential != null) {
                return exponential(layer.prefix() + ".exponential.", exponential);
            }
        }
        return Schedule.DEFAULT;
    }

    /** Rules add up over the layers, and the most specific layer's rule for a class wins. */
    static List<Rule> rules(Layers layers, Schedule schedule) {
        Map<Class<?>, Rule> all = new LinkedHashMap<>();
        for (Layer layer : layers.layers()) {
            RetryProperties values = layer.values();
            Map<Class<?>, Rule> own = new LinkedHashMap<>();
            add(own, layer.prefix() + ".retry-on", values.getRetryOn(), schedule);
            add(own, layer.prefix() + ".dead-letter-on", values.getDeadLetterOn(), null);
            List<ExceptionDelaysProperties> others = requireNonNullElse(values.getDelaysOn(), List.of());
            for (int i = 0; i < others.size(); i++) {
                String prefix = layer.prefix() + ".delays-on[" + i + "].";
                Schedule other = Layers.parse(
                        prefix + "delays",
                        required(prefix + "delays", others.get(i).getDelays()),
                        Schedule::parse);
                add(
                        own,
                        prefix + "exception",
                        List.of(required(prefix + "exception", others.get(i).getException())),
                        other);
            }
            own.forEach(all::putIfAbsent);
        }
        return List.copyOf(all.values());
    }

    static @Nullable Duration age(Layers layers, String key, Function<RetryProperties, @Nullable String> getter) {
        return optional(layers, key, getter, LONGEST_AGE);
    }

    static Duration longestWait(Layers layers) {
        return requireNonNullElse(
                optional(layers, "shorten-delays-to", RetryProperties::getShortenDelaysTo, Schedule.LONGEST_DELAY),
                Schedule.LONGEST_DELAY);
    }

    private static Duration shortened(Layers layers, Duration wait) {
        return Collections.min(List.of(wait, longestWait(layers)));
    }

    static Calls calls(Layers layers) {
        for (Layer layer : layers.layers()) {
            InProcessProperties typed = layer.values().getInProcess();
            if (typed.getBean() != null && (typed.getAttempts() != null || typed.getBackOff() != null)) {
                throw Layers.invalid(
                        layer.prefix() + ".in-process.bean",
                        typed.getBean(),
                        "the bean has its own attempts and back-off. Remove those keys, or this one");
            }
        }
        String bean = layers.layers().stream()
                .map(layer -> layer.values().getInProcess())
                .filter(typed -> typed.getBean() != null || typed.getAttempts() != null)
                .findFirst()
                .map(InProcessProperties::getBean)
                .map(String::strip)
                .orElse(null);
        int attempts =
                layers.get("in-process.attempts", typed -> typed.getInProcess().getAttempts(), count(100), 1);
        return new Calls(
                bean == null ? attempts : 1,
                shortened(
                        layers,
                        layers.get(
                                "in-process.back-off",
                                typed -> typed.getInProcess().getBackOff(),
                                text -> Durations.parse(text, LONGEST_BACK_OFF),
                                Duration.ofMillis(100))),
                bean,
                optional(layers, "timeout", RetryProperties::getTimeout, LONGEST_WAIT),
                breaker(layers));
    }

    private static Breaker.@Nullable Limits breaker(Layers layers) {
        Breaker.Limits limits = new Breaker.Limits(
                layers.get("breaker.window", typed -> typed.getBreaker().getWindow(), count(10_000), 20),
                layers.get(
                        "breaker.failure-rate",
                        typed -> typed.getBreaker().getFailureRate(),
                        rate -> {
                            Assert.isTrue(rate > 0 && rate <= 1, "write a share above 0 and up to 1, as in 0.9");
                            return rate;
                        },
                        0.9),
                shortened(
                        layers,
                        layers.get(
                                "breaker.probe-interval",
                                typed -> typed.getBreaker().getProbeInterval(),
                                text -> positive(text, LONGEST_WAIT),
                                Duration.ofSeconds(5))));
        return layers.get("breaker.enabled", typed -> typed.getBreaker().getEnabled(), Function.identity(), false)
                ? limits
                : null;
    }

    private static Schedule exponential(String prefix, ExponentialProperties typed) {
        Duration initial = Layers.parse(
                prefix + "initial",
                required(prefix + "initial", typed.getInitial()),
                text -> positive(text, Schedule.LONGEST_DELAY));
        int retries = Layers.parse(
                prefix + "retries", required(prefix + "retries", typed.getRetries()), count(Schedule.MOST_RETRIES));
        if (!(typed.getMultiplier() >= 1) || Double.isInfinite(typed.getMultiplier())) {
            throw Layers.invalid(prefix + "multiplier", typed.getMultiplier(), "write a number from 1, as in 2 or 1.5");
        }
        String maximum = typed.getMaximum();
        return Layers.parse(
                prefix + "maximum",
                requireNonNullElse(maximum, ""),
                text -> Schedule.exponential(
                        initial,
                        typed.getMultiplier(),
                        maximum == null ? null : Durations.parse(text, Schedule.LONGEST_DELAY),
                        retries));
    }

    private static void add(
            Map<Class<?>, Rule> rules, String property, @Nullable List<String> names, @Nullable Schedule schedule) {
        for (String name : Names.items(requireNonNullElse(names, List.of()))) {
            Class<?> type = ClassUtils.isPresent(name, null) ? ClassUtils.resolveClassName(name, null) : Object.class;
            if (!Throwable.class.isAssignableFrom(type)) {
                throw Layers.invalid(
                        property,
                        name,
                        "there is no such exception class. Write its full name, as in java.io.IOException");
            }
            if (rules.put(type, new Rule(type, schedule)) != null) {
                throw Layers.invalid(
                        property, name, "another of retry-on, dead-letter-on and delays-on names it too. Keep one");
            }
        }
    }

    /** "none" turns off for one consumer what the defaults turn on. */
    private static @Nullable Duration optional(
            Layers layers, String key, Function<RetryProperties, @Nullable String> getter, Duration limit) {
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

    private static UnaryOperator<Integer> count(int most) {
        return number -> {
            Assert.isTrue(number >= 1 && number <= most, "write a number from 1 to " + most);
            return number;
        };
    }

    private static <T> T required(String property, @Nullable T value) {
        if (value == null) {
            throw Layers.invalid(property, "", "it is missing. Set it too");
        }
        return value;
    }
}
