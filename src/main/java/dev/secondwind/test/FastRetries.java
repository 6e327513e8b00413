package dev.secondwind.test;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.policy.Durations;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.type.AnnotationMetadata;

/**
 * For tests: {@code @Import(FastRetries.class)} cuts every wait between attempts to 50 ms, and gives a bean that waits
 * for dead letters. The number of attempts stays as it is configured.
 */
@Import(FastRetries.Shortener.class)
public final class FastRetries implements DeadLetterHandler {

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final java.util.Queue<DeadLetter> unclaimed = new ConcurrentLinkedQueue<>();
    private final Signal arrivals = new Signal();

    /** The oldest dead letter from the consumer's queue that no earlier call returned. Waits up to 30 seconds. */
    public DeadLetter awaitDeadLetter(String queue) {
        return awaitDeadLetter(queue, letter -> true, PATIENCE);
    }

    /**
     * The same for a letter that matches. The message itself stays in the dead-letter queue.
     *
     * @throws AssertionError if none comes in time
     */
    public DeadLetter awaitDeadLetter(String queue, Predicate<DeadLetter> matches, Duration patience) {
        AtomicReference<@Nullable DeadLetter> found = new AtomicReference<>();
        arrivals.awaitWhile(
                () -> {
                    found.set(claim(queue, matches));
                    return found.get() == null;
                },
                patience);
        DeadLetter letter = found.get();
        if (letter == null) {
            throw new AssertionError("No matching dead letter came from '%s' within %s. Unclaimed ones, by queue: %s"
                    .formatted(
                            queue,
                            Durations.name(patience),
                            unclaimed.stream()
                                    .collect(Collectors.groupingBy(DeadLetter::queue, Collectors.counting()))));
        }
        return letter;
    }

    /** Forgets the dead letters so far, for tests that share an application context. */
    public void clear() {
        unclaimed.clear();
    }

    @Override
    public void handle(DeadLetter letter) {
        unclaimed.add(letter);
        arrivals.changed();
    }

    private @Nullable DeadLetter claim(String queue, Predicate<DeadLetter> matches) {
        for (DeadLetter letter : List.copyOf(unclaimed)) {
            if (letter.queue().equals(queue) && matches.test(letter) && unclaimed.remove(letter)) {
                return letter;
            }
        }
        return null;
    }

    /** Adds the property last, so that a test can set another value. */
    static final class Shortener implements ImportBeanDefinitionRegistrar {

        private final ConfigurableEnvironment environment;

        Shortener(Environment environment) {
            this.environment = (ConfigurableEnvironment) environment;
        }

        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            environment
                    .getPropertySources()
                    .addLast(new MapPropertySource(
                            "fastRetries", Map.of("secondwind.defaults.shorten-delays-to", "50ms")));
        }
    }
}
