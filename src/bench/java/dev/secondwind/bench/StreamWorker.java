package dev.secondwind.bench;

import dev.secondwind.rig.App;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.cloud.stream.binding.BindingsLifecycleController;
import org.springframework.context.ConfigurableApplicationContext;

/** A Cloud Stream application whose one binding runs during its trials. */
final class StreamWorker implements Worker {

    private static final String NAME = "work-in-0";
    private static final String BINDING = "spring.cloud.stream.bindings." + NAME + ".";
    private static final String RABBIT = "spring.cloud.stream.rabbit.bindings." + NAME + ".consumer.";

    private record Work(DeliveryCounter counter) implements Consumer<byte[]> {
        @Override
        public void accept(byte[] body) {
            counter.called();
            BootWorker.work(body);
        }
    }

    private final ConfigurableApplicationContext context;

    private StreamWorker(App app) {
        context = app.start();
        stop();
    }

    static Worker starter(PeerQueues queues) {
        queues.declareQueue(Map.of());
        return new StreamWorker(app(queues).properties(queues.starterProperties()));
    }

    /** The binder's republish-to-dlq with confirms. With its default three attempts, it blocks for 3 s on each failure. */
    static Worker binder(PeerQueues queues, int maxAttempts, String confirms) {
        Peers.declareBoth(queues, Map.of());
        queues.client().declareExchange("DLX", "direct");
        queues.client().bind(queues.delayQueue(), "DLX", queues.queue());
        return new StreamWorker(app(queues)
                .properties(
                        BINDING + "consumer.max-attempts=" + maxAttempts,
                        "spring.rabbitmq.publisher-confirm-type=" + confirms));
    }

    private static App app(PeerQueues queues) {
        Options options = queues.options();
        return BootWorker.app(queues, options.consumers())
                .bean("work", new Work(queues.counter()))
                .properties(
                        "spring.cloud.function.definition=work",
                        BINDING + "group=" + queues.queue(),
                        BINDING + "consumer.concurrency=" + options.consumers(),
                        RABBIT + "queue-name-group-only=true",
                        RABBIT + "bind-queue=false",
                        RABBIT + "container-type=" + options.container(),
                        RABBIT + "receive-timeout=50")
                .properties(options.prefetchProperty(RABBIT));
    }

    @Override
    public void start(int messages) {
        context.getBean(BindingsLifecycleController.class).start(NAME);
    }

    @Override
    public void stop() {
        context.getBean(BindingsLifecycleController.class).stop(NAME);
    }

    @Override
    public void close() {
        context.close();
    }
}
