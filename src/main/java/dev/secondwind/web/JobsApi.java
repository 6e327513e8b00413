package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterOperations;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The list of jobs, filtered and in pages. */
record JobsApi(DeadLetterOperations operations) {

    private static final int PAGE_SIZE = 100;

    /** @param next null on the last page */
    record Page(
            List<DeadLetterJob> jobs, int total, @Nullable String next) {}

    /** @param queue null for all */
    Page list(@Nullable String queue, RequestParameters given) {
        int size = requireNonNullElse(given.number("size"), PAGE_SIZE);
        Assert.isTrue(size > 0, "size must be at least 1");
        String after = given.text("page");
        Predicate<DeadLetterJob> filter = filter(given);
        given.done();

        // A page starts after a job, which new jobs do not move, and which need not match the filter any more.
        List<DeadLetterJob> all = operations.jobs().stream()
                .filter(job -> queue == null || job.queue().equals(queue))
                .toList();
        int start = after == null ? 0 : indexOf(after, all) + 1;
        List<DeadLetterJob> rest = all.stream().skip(start).filter(filter).toList();
        List<DeadLetterJob> page = rest.subList(0, Math.min(size, rest.size()));
        return new Page(
                page,
                (int) all.stream().filter(filter).count(),
                rest.size() > size ? page.get(size - 1).id() : null);
    }

    private static int indexOf(String id, List<DeadLetterJob> jobs) {
        return IntStream.range(0, jobs.size())
                .filter(index -> jobs.get(index).id().equals(id))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("page must be the next of an earlier answer"));
    }

    private static Predicate<DeadLetterJob> filter(RequestParameters given) {
        DeadLetterJob.Action action = constant(given, "action", DeadLetterJob.Action.values());
        DeadLetterJob.State state = constant(given, "state", DeadLetterJob.State.values());
        List<String> words = List.of(requireNonNullElse(given.text("q"), "")
                .strip()
                .toLowerCase(Locale.ROOT)
                .split("\\s+"));
        return job -> (action == null || job.action() == action)
                && (state == null || job.state() == state)
                && words.stream()
                        .allMatch(String.join("\n", job.id(), job.queue(), job.what(), job.by(), job.message())
                                .toLowerCase(Locale.ROOT)::contains);
    }

    private static <T extends Enum<T>> @Nullable T constant(RequestParameters given, String name, T[] all) {
        String typed = given.text(name);
        return typed == null
                ? null
                : Arrays.stream(all)
                        .filter(one -> one.name().equalsIgnoreCase(typed.strip().replace('-', '_')))
                        .findFirst()
                        .orElseThrow(
                                () -> new IllegalArgumentException(name + " must be one of " + Arrays.toString(all)));
    }
}
