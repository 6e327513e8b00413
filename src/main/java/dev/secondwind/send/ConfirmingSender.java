package dev.secondwind.send;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.MessageSender;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import dev.secondwind.envelope.Birth;
import dev.secondwind.envelope.Instance;
import dev.secondwind.envelope.Raw;
import dev.secondwind.policy.Durations;
import dev.secondwind.publish.Threads;
import dev.secondwind.send.SendObserver.Sent;
import io.micrometer.observation.Observation;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.util.function.SingletonSupplier;

/** The three ways to send. It starts no thread and opens no connection before the first send. */
public final class ConfirmingSender implements MessageSender, AutoCloseable {

    private final SenderSettings settings;
    private final Supplier<Composer> composer;
    private final Instance instance;
    private final @Nullable SendObserver observer;
    private final Dispatcher dispatcher;
    private final Semaphore room;

    /** Runs the callers' continuations, which would otherwise hold up the connection's thread and every confirm. */
    private final ForkJoinPool callbacks = new ForkJoinPool(
            Math.max(2, Runtime.getRuntime().availableProcessors()), ConfirmingSender::callbackThread, null, true);

    public ConfirmingSender(
            SenderSettings settings, Supplier<Composer> composer, Instance instance, @Nullable SendObserver observer) {
        this.settings = settings;
        this.composer = SingletonSupplier.of(composer)::obtain;
        this.instance = instance;
        this.observer = observer;
        this.dispatcher = new Dispatcher(settings.timeout());
        this.room = new Semaphore(settings.maxInFlight());
    }

    @Override
    public String send(OutgoingMessage outgoing) {
        Draft draft = composer.get().address(outgoing);
        return sendAndWait(draft, convert(draft, outgoing));
    }

    @Override
    public CompletableFuture<String> sendAsync(OutgoingMessage outgoing) {
        Draft draft = composer.get().address(outgoing);
        CompletableFuture<String> result = new CompletableFuture<>();
        try {
            Send send = prepare(draft, convert(draft, outgoing), true, failure -> {
                if (failure == null) {
                    result.complete(draft.id());
                } else {
                    result.completeExceptionally(failure);
                }
            });
            dispatcher.dispatch(send);
        } catch (SendException e) {
            result.completeExceptionally(e);
        }
        return result;
    }

    @Override
    public CompletableFuture<String> sendAfterCommit(OutgoingMessage outgoing) {
        Draft draft = composer.get().address(outgoing);
        Message message = convert(draft, outgoing);
        // What is wrong with the message shows while the transaction can still roll back.
        composer.get().encode(draft, message, Birth.now(instance));
        return AfterCommit.register(draft, () -> sendAndWait(draft, message));
    }

    @Override
    public void close() {
        dispatcher.close();
        Threads.waitWhile(() -> !callbacks.isQuiescent(), settings.timeout());
    }

    private String sendAndWait(Draft draft, Message message) {
        CompletableFuture<@Nullable SendException> ended = new CompletableFuture<>();
        Send send = prepare(draft, message, false, ended::complete);
        dispatcher.dispatch(send);
        SendException failure;
        try {
            failure = ended.get();
        } catch (InterruptedException | ExecutionException e) {
            Thread.currentThread().interrupt();
            dispatcher.abandon(send, "the calling thread was interrupted");
            failure = ended.join();
        }
        if (failure != null) {
            // It was made on another thread, whose stack says nothing of the caller.
            failure.fillInStackTrace();
            throw failure;
        }
        return draft.id();
    }

    private Message convert(Draft draft, OutgoingMessage outgoing) {
        try {
            return composer.get().convert(draft, outgoing);
        } catch (SendException e) {
            tell(draft, outgoing.businessKey(), Birth.now(instance), e);
            throw e;
        }
    }

    /** An async send that is returned holds a place among those in flight. */
    private Send prepare(Draft draft, Message message, boolean async, Send.Outcome caller) {
        Birth birth = Birth.now(instance);
        Object businessKey = Birth.businessKey(message.getMessageProperties().getHeaders());
        Observation observation = composer.get().observe(draft, message);
        Consumer<@Nullable SendException> record = failure -> {
            tell(draft, businessKey, birth, failure);
            stop(observation, failure);
        };
        try {
            Raw content = composer.get().encode(draft, message, birth);
            if (async) {
                awaitRoom(draft);
            }
            return new Send(draft, content, settings, async, failure -> {
                try {
                    record.accept(failure);
                } finally {
                    if (async) {
                        room.release();
                        callbacks.execute(() -> caller.ended(failure));
                    } else {
                        caller.ended(failure);
                    }
                }
            });
        } catch (SendException e) {
            record.accept(e);
            throw e;
        }
    }

    private void awaitRoom(Draft draft) {
        try {
            if (!room.tryAcquire(settings.timeout().toNanos(), NANOSECONDS)) {
                throw draft.failure(
                        Reason.NOT_SENT,
                        "%d earlier sends stayed in flight for %s (secondwind.sender.max-in-flight)"
                                .formatted(settings.maxInFlight(), Durations.name(settings.timeout())),
                        0,
                        null);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw draft.failure(Reason.NOT_SENT, "the calling thread was interrupted", 0, e);
        }
    }

    private void tell(Draft draft, @Nullable Object businessKey, Birth birth, @Nullable SendException failure) {
        if (observer != null) {
            Sent sent = new Sent(draft.through(), draft.id(), draft.topic(), draft.routingKey(), businessKey, birth);
            if (failure == null) {
                observer.confirmed(sent);
            } else {
                observer.failed(sent, failure);
            }
        }
    }

    private static void stop(Observation observation, @Nullable SendException failure) {
        if (failure != null) {
            observation.error(failure);
        }
        observation.stop();
    }

    private static java.util.concurrent.ForkJoinWorkerThread callbackThread(ForkJoinPool pool) {
        var thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
        thread.setName("secondwind-sent-" + thread.getId());
        // The default is the system's loader, which cannot see the classes in a Boot jar.
        thread.setContextClassLoader(ConfirmingSender.class.getClassLoader());
        return thread;
    }
}
