package dev.secondwind.config;

import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.function.Function;
import org.springframework.util.Assert;

/** Checks of single properties, with errors that name them. */
public final class PropertyChecks {

    private PropertyChecks() {}

    /** @param parser throws {@link IllegalArgumentException} with what is wrong and how to mend it */
    public static <T, R> R value(String property, T typed, Function<T, R> parser) {
        return PropertyLayers.parse(property, typed, parser);
    }

    public static int number(String property, int typed, int least, int most) {
        return value(property, typed, number -> {
            Assert.isTrue(number >= least && number <= most, "write a number from %d to %d".formatted(least, most));
            return number;
        });
    }

    public static Duration duration(String property, String typed, Duration least, Duration most) {
        return value(property, typed, text -> {
            Duration duration = Durations.parse(text, most);
            Assert.isTrue(duration.compareTo(least) >= 0, "it is too short. The least is " + Durations.name(least));
            return duration;
        });
    }
}
