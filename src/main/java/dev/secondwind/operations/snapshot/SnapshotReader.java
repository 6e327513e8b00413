package dev.secondwind.operations.snapshot;

import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.BrowsableQueue;
import dev.secondwind.operations.browse.QueueBrowsers;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.search.MessageMasker;
import java.util.Iterator;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Reads a scope's queues through, and leaves all messages in place. */
final class SnapshotReader {

    private final MessageMasker masker;
    private final SnapshotCache cache;

    /** Each reading holds a few batches in memory. */
    private final Semaphore running = new Semaphore(3, true);

    SnapshotReader(MessageMasker masker, SnapshotCache cache) {
        this.masker = masker;
        this.cache = cache;
    }

    /** Shows the visitor each message, also those of other consumers. */
    void scan(MessageScope scope, Consumer<StoredMessage> visitor) {
        running.acquireUninterruptibly();
        try {
            scope.sources(false).forEach(source -> scope.queues().browsers().scan(source, visitor));
        } finally {
            running.release();
        }
    }

    /** @param atEnd given the finished index and how many messages there were, before a job can remove one */
    <T> T index(
            MessageScope scope,
            Runnable whileWaiting,
            Predicate<MaskedMessage> wanted,
            BiFunction<SnapshotIndex, Long, T> atEnd) {
        SnapshotIndex index = new SnapshotIndex(
                scope.source(), cache.heap, cache.disk, visitor -> scan(scope, masking(scope, visitor)));
        Consumer<StoredMessage> adding = masking(scope, message -> {
            if (wanted.test(message)) {
                index.add(message);
            }
        });
        AtomicLong read = new AtomicLong();
        Supplier<T> end = () -> {
            index.finish();
            return atEnd.apply(index, read.get());
        };
        running.acquireUninterruptibly();
        try {
            Optional<T> result = Optional.empty();
            for (Iterator<BrowsableQueue> sources = scope.sources(false).iterator(); sources.hasNext(); ) {
                result = scope.queues()
                        .browsers()
                        .read(sources.next(), QueueBrowsers.SCAN_BATCH, whileWaiting, browser -> {
                            index.expect(browser.total());
                            browser.forEach(adding);
                            read.addAndGet(browser.read());
                            return sources.hasNext() ? Optional.empty() : Optional.of(end.get());
                        });
            }
            return result.orElseGet(end);
        } catch (RuntimeException | Error e) {
            index.close();
            throw e;
        } finally {
            running.release();
        }
    }

    private Consumer<StoredMessage> masking(MessageScope scope, Consumer<MaskedMessage> visitor) {
        return message -> {
            if (scope.target().shows(message)) {
                visitor.accept(masker.masked(message, scope.waiting()));
            }
        };
    }
}
