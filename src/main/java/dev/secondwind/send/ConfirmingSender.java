package dev.secondwind.send;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.MessageSender;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import dev.secondwind.concurrent.Signal;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.policy.Durations;
import dev.secondwind.send.SendObserver.Sent;
import io.micrometer.observation.Observation;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.util.function.SingletonSupplier;

/** The three ways to send. It starts no thread and opens no connection before the first send. */
public final class ConfirmingSender implements MessageSender, AutoCloseable {

    private final SenderSettings settings;
    private final Supplier<MessageComposer> composer;
    private final ApplicationInstance instance;
    private final @Nullable SendObserver observer;
    private final SendDispatcher dispatcher;
    private final Semaphore inFlightPermits;

    /** Runs the callers' continuations, which would otherwise hold up the connection's thread and every confirm. */
    private final ForkJoinPool callbacks = new ForkJoinPool(
            Math.max(2, Runtime.getRuntime().availableProcessors()), ConfirmingSender::callbackThread, null, true);

    private final AtomicInteger openCallbacks = new AtomicInteger();
    private final Signal callbackEnded = new Signal();

    public ConfirmingSender(
            SenderSettings settings,
            Supplier<MessageComposer> composer,
            ApplicationInstance instance,
            @Nullable SendObserver observer) {
        this.settings = settings;
        this.composer = SingletonSupplier.of(composer)::obtain;
        this.instance = instance;
        this.observer = observer;
        this.dispatcher = new SendDispatcher(settings.timeout());
        this.inFlightPermits = new Semaphore(settings.maxInFlight());
    }

    @Override
    public String send(OutgoingMessage outgoing) {
        SendAddress address = composer.get().address(outgoing);
        return sendAndWait(address, convert(address, outgoing));
    }

    @Override
    public CompletableFuture<String> sendAsync(OutgoingMessage outgoing) {
        SendAddress address = composer.get().address(outgoing);
        CompletableFuture<String> result = new CompletableFuture<>();
        try {
            Message message = convert(address, outgoing);
            Observation observation = composer.get().observe(address, message);
            PendingSend send = prepare(address, message, observation, true, failure -> {
                try {
                    stop(observation, failure);
                } finally {
                    if (failure == null) {
                        result.complete(address.id());
                    } else {
                        result.completeExceptionally(failure);
                    }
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
        SendAddress address = composer.get().address(outgoing);
        Message message = convert(address, outgoing);
        // What is wrong with the message shows while the transaction can still roll back.
        composer.get().encode(address, message, BirthStamp.now(instance));
        return AfterCommit.register(address, () -> sendAndWait(address, message));
    }

    @Override
    public void close() {
        dispatcher.close();
        callbackEnded.awaitWhile(() -> openCallbacks.get() > 0, settings.timeout());
    }

    private String sendAndWait(SendAddress address, Message message) {
        CompletableFuture<@Nullable SendException> ended = new CompletableFuture<>();
        Observation observation = composer.get().observe(address, message);
        PendingSend send = prepare(address, message, observation, false, ended::complete);
        dispatcher.dispatch(send);
        SendException failure;
        try {
            failure = ended.get();
        } catch (InterruptedException | ExecutionException e) {
            Thread.currentThread().interrupt();
            dispatcher.abandon(send, "the calling thread was interrupted");
            failure = ended.join();
        }
        stop(observation, failure);
        if (failure != null) {
            // It was made on another thread, whose stack says nothing of the caller.
            failure.fillInStackTrace();
            throw failure;
        }
        return address.id();
    }

    private Message convert(SendAddress address, OutgoingMessage outgoing) {
        try {
            return composer.get().convert(address, outgoing);
        } catch (SendException e) {
            tell(address, outgoing.businessKey(), BirthStamp.now(instance), e);
            throw e;
        }
    }

    /**
     * An async send that is returned holds a place among those in flight. The caller stops the observation of a send that is
     * returned, as that runs the application's handlers, which must stay off the clock's and the connection's threads.
     */
    private PendingSend prepare(
            SendAddress address, Message message, Observation observation, boolean async, PendingSend.Outcome caller) {
        BirthStamp birth = BirthStamp.now(instance);
        Object businessKey =
                BirthStamp.businessKey(message.getMessageProperties().getHeaders());
        try {
            RawMessage content = composer.get().encode(address, message, birth);
            if (async) {
                acquirePermit(address);
            }
            return new PendingSend(address, content, settings, async, failure -> {
                try {
                    tell(address, businessKey, birth, failure);
                } finally {
                    if (async) {
                        inFlightPermits.release();
                        callBack(() -> caller.ended(failure));
                    } else {
                        caller.ended(failure);
                    }
                }
            });
        } catch (SendException e) {
            tell(address, businessKey, birth, e);
            stop(observation, e);
            throw e;
        }
    }

    private void callBack(Runnable callback) {
        openCallbacks.incrementAndGet();
        callbacks.execute(() -> {
            try {
                callback.run();
            } finally {
                openCallbacks.decrementAndGet();
                callbackEnded.changed();
            }
        });
    }

    private void acquirePermit(SendAddress address) {
        try {
            if (!inFlightPermits.tryAcquire(settings.timeout().toNanos(), NANOSECONDS)) {
                throw address.failure(
                        Reason.NOT_SENT,
                        "%d earlier sends stayed in flight for %s (secondwind.sender.max-in-flight)"
                                .formatted(settings.maxInFlight(), Durations.name(settings.timeout())),
                        0,
                        null);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw address.failure(Reason.NOT_SENT, "the calling thread was interrupted", 0, e);
        }
    }

    private void tell(
            SendAddress address, @Nullable Object businessKey, BirthStamp birth, @Nullable SendException failure) {
        if (observer != null) {
            Sent sent = new Sent(
                    address.through(), address.id(), address.topic(), address.routingKey(), businessKey, birth);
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
