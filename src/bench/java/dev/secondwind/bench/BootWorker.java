package dev.secondwind.bench;

import dev.secondwind.rig.App;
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

        private final Meter meter;

        Listener(Meter meter) {
            this.meter = meter;
        }

        @RabbitListener(queues = "${bench.queue}")
        public void handle(byte[] body) {
            meter.called();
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
    static App app(Lane lane, int consumers) {
        Options options = lane.options();
        ConnectionFactoryCustomizer metered = factory -> factory.setMetricsCollector(lane.meter());
        return new App(lane.port(), lane.vhost())
                .beans(metered)
                .properties(
                        "bench.queue=" + lane.queue(),
                        "secondwind.enabled=false",
                        // It would replace the meter, and it is there only because Actuator is on this class path.
                        "spring.autoconfigure.exclude=" + RabbitMetricsAutoConfiguration.class.getName(),
                        "spring.rabbitmq.listener.type=" + options.container(),
                        listenerProperty(lane, "prefetch=" + options.prefetch()),
                        "spring.rabbitmq.listener.simple.concurrency=" + consumers,
                        "spring.rabbitmq.listener.direct.consumers-per-queue=" + consumers);
    }

    static void work(byte[] body) {
        if (Load.fails(body)) {
            throw new IllegalStateException("The payment gateway did not answer");
        }
    }

    static String listenerProperty(Lane lane, String pair) {
        return "spring.rabbitmq.listener." + lane.options().container() + "." + pair;
    }

    @Override
    public void start(int messages) {
        containers().forEach(Lifecycle::start);
    }

    @Override
    public void stop() {
        containers().forEach(Lifecycle::stop);
    }

    private Iterable<? extends Lifecycle> containers() {
        return context.getBean(RabbitListenerEndpointRegistry.class).getListenerContainers();
    }

    @Override
    public void close() {
        context.close();
    }
}
