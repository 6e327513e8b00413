package dev.secondwind.alert;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A handler that finishes later. The alert stays unacked until then, while the next ones are handled. */
public interface DeferringHandler extends DeadLetterHandler {

    /** Must leave far fewer letters of one queue unfinished than the error queue's prefetch of 100. */
    CompletableFuture<Void> defer(DeadLetter letter);

    /** The same for a dead letter that the broker deleted, of which other handlers do not hear. */
    CompletableFuture<Void> defer(Eviction deletion);

    /** No more letters come for now. Finishes what it can within the limit. */
    void finish(Duration limit);

    @Override
    default void handle(DeadLetter letter) throws ExecutionException, InterruptedException {
        defer(letter).get();
    }
}
