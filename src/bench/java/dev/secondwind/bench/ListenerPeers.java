package dev.secondwind.bench;

import dev.secondwind.rig.App;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory.ConfirmType;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.api.RabbitListenerErrorHandler;
import org.springframework.amqp.rabbit.retry.MessageRecoverer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecovererWithConfirms;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;

/** Async, batch and blocking-retry applications, with the starter and with stock Spring's confirmed recoverer. */
final class ListenerPeers {

    private static final int BATCH_SIZE = 50;

    static class Async {
        private final DeliveryCounter counter;
        private final Executor workers =
                Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors(), task -> {
                    Thread thread = new Thread(task, "async-listener");
                    thread.setDaemon(true);
                    return thread;
                });

        Async(DeliveryCounter counter) {
            this.counter = counter;
        }

        @RabbitListener(queues = "${bench.queue}", errorHandler = "${bench.error-handler:}")
        public CompletableFuture<Void> handle(byte[] body) {
            counter.called();
            return CompletableFuture.runAsync(() -> BootWorker.work(body), workers);
        }
    }

    static class Batch {
        private final DeliveryCounter counter;

        Batch(DeliveryCounter counter) {
            this.counter = counter;
        }

        @RabbitListener(queues = "${bench.queue}")
        public void handle(List<byte[]> bodies) {
            bodies.forEach(body -> counter.called());
            bodies.forEach(BootWorker::work);
        }
    }

    /** Boot's blocking retry takes this recoverer by itself. */
    static class Confirmed {
        @Bean
        MessageRecoverer recoverer(RabbitTemplate template, @Value("${bench.delay-queue}") String delayQueue) {
            template.setUsePublisherConnection(true);
            return new RepublishMessageRecovererWithConfirms(template, "", delayQueue, ConfirmType.SIMPLE);
        }

        /** An async failure reaches no advice, only the listener's error handler. */
        @Bean
        RabbitListenerErrorHandler recover(MessageRecoverer recoverer) {
            return (amqp, channel, message, failure) -> {
                recoverer.recover(amqp, failure);
                return null;
            };
        }
    }

    static class BatchRecovering {
        @Bean
        ContainerCustomizer<SimpleMessageListenerContainer> recoverEach(MessageRecoverer recoverer) {
            return container -> container.setAdviceChain((MethodInterceptor) invocation -> {
                try {
                    return invocation.proceed();
                } catch (RuntimeException e) {
                    ((List<?>) invocation.getArguments()[1])
                            .forEach(message -> recoverer.recover((Message) message, e));
                    return null;
                }
            });
        }
    }

    private ListenerPeers() {}

    static Worker async(PeerQueues queues, boolean starter) {
        App app = app(queues, starter).beans(new Async(queues.counter()));
        return new BootWorker(starter ? app : app.properties("bench.error-handler=recover"));
    }

    static Worker batch(PeerQueues queues, boolean starter) {
        App app = app(queues, starter)
                .beans(new Batch(queues.counter()))
                .properties(queues.options().prefetchProperty("spring.rabbitmq.listener.simple."))
                .properties(
                        "spring.rabbitmq.listener.type=simple",
                        "spring.rabbitmq.listener.simple.consumer-batch-enabled=true",
                        "spring.rabbitmq.listener.simple.batch-size=" + BATCH_SIZE);
        return new BootWorker(starter ? app : app.classes(BatchRecovering.class));
    }

    /** Boot's retry with its defaults: three retries, a second apart. */
    static Worker bootRetry(PeerQueues queues) {
        return new BootWorker(app(queues, false)
                .beans(new BootWorker.Listener(queues.counter()))
                .properties(BootWorker.listenerProperty(queues, "retry.enabled=true")));
    }

    private static App app(PeerQueues queues, boolean starter) {
        App app = BootWorker.app(queues, queues.options().consumers());
        if (starter) {
            queues.declareQueue(Map.of());
            return app.properties(queues.starterProperties());
        }
        Peers.declareBoth(queues, Map.of());
        return app.classes(Confirmed.class)
                .properties(
                        "bench.delay-queue=" + queues.delayQueue(), "spring.rabbitmq.publisher-confirm-type=simple");
    }
}
