package dev.secondwind.policy;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a kind of exception gets instead of the consumer's usual treatment.
 *
 * @param schedule null parks it at once
 */
public record ExceptionRule(Class<?> exception, @Nullable Schedule schedule) {

    /** Of the rules that match anywhere in the chain, one for a subclass beats its superclass's; then the outermost wins. */
    static @Nullable ExceptionRule choose(List<ExceptionRule> rules, List<Throwable> chain) {
        if (rules.isEmpty()) {
            return null;
        }
        List<ExceptionRule> matching = chain.stream()
                .flatMap(t -> rules.stream().filter(rule -> rule.exception.isInstance(t)))
                .toList();
        return matching.stream()
                .filter(rule -> matching.stream()
                        .noneMatch(other ->
                                other.exception != rule.exception && rule.exception.isAssignableFrom(other.exception)))
                .findFirst()
                .orElse(null);
    }
}
