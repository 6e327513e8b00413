package dev.secondwind.bench;

import dev.secondwind.rig.App;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.boot.rabbitmq.autoconfigure.ConnectionFactoryCustomizer;
import org.springframework.boot.rabbitmq.autoconfigure.metrics.RabbitMetricsAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.Lifecycle;

/** A Boot application whose listener containers run during its trials. */
final class BootWorker implements Worker {

    static class Listener {

        private final DeliveryCounter counter;

        Listener(DeliveryCounter counter) {
            this.counter = counter;
        }

        @RabbitListener(queues = "${bench.queue}")
        public void handle(byte[] body) {
            counter.called();
            work(body);
        }
    }

    private final ConfigurableApplicationContext context;

    BootWorker(App app) {
        context = app.start();
        for (Lifecycle container : containers()) {
            if (container instanceof SimpleMessageListenerContainer simple) {
                // Only an idle consumer waits this long. The default would add a second to every stop.
                simple.setReceiveTimeout(50);
            }
        }
        stop();
    }

    /** What all peers' applications share. It has no listener yet, and the starter is off. */
    static App app(PeerQueues queues, int consumers) {
        Options options = queues.options();
        ConnectionFactoryCustomizer metered = factory -> factory.setMetricsCollector(queues.counter());
        return new App(queues.port(), queues.vhost())
                .beans(metered)
                .properties(options.prefetchProperty(listenerProperty(queues, "")))
                .properties(
                        "bench.queue=" + queues.queue(),
                        "secondwind.enabled=false",
                        // It would replace the meter, and it is there only because Actuator is on this class path.
                        "spring.autoconfigure.exclude=" + RabbitMetricsAutoConfiguration.class.getName(),
                        "spring.rabbitmq.listener.type=" + options.container(),
                        "spring.rabbitmq.listener.simple.concurrency=" + consumers,
                        "spring.rabbitmq.listener.direct.consumers-per-queue=" + consumers);
    }

    static void work(byte[] body) {
        if (Load.fails(body)) {
            throw new IllegalStateException("The payment gateway did not answer");
        }
    }

    static String listenerProperty(PeerQueues queues, String pair) {
        return "spring.rabbitmq.listener." + queues.options().container() + "." + pair;
    }

    @Override
    public void start(int messages) {
        containers().forEach(Lifecycle::start);
    }

    /** All at once, because each waits for its idle consumers. */
    @Override
    public void stop() {
        containers().stream()
                .map(container -> CompletableFuture.runAsync(container::stop, task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private Collection<? extends Lifecycle> containers() {
        return context.getBean(RabbitListenerEndpointRegistry.class).getListenerContainers();
    }

    @Override
    public void close() {
        context.close();
    }
}
