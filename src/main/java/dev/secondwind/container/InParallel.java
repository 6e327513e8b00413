package dev.secondwind.container;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Start-up work that mostly waits for the broker, which can write several new queues to disk at once. */
final class InParallel {

    private static final int THREADS = 8;

    private InParallel() {}

    /** The first item goes alone: it finds out whether the broker is up, and creates the beans that all need. */
    static <T> void forEach(List<T> items, Consumer<T> work) {
        items.stream().limit(1).forEach(work);
        if (items.size() <= 1) {
            return;
        }
        ExecutorService pool = Executors.newFixedThreadPool(
                THREADS,
                new org.springframework.scheduling.concurrent.CustomizableThreadFactory("secondwind-declare-"));
        try {
            CompletableFuture.allOf(items.stream()
                            .skip(1)
                            .map(item -> CompletableFuture.runAsync(() -> work.accept(item), pool))
                            .toArray(CompletableFuture[]::new))
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        } finally {
            pool.shutdown();
        }
    }
}
