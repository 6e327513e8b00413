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

    private record Work(Meter meter) implements Consumer<byte[]> {
        @Override
        public void accept(byte[] body) {
            meter.called();
            BootWorker.work(body);
        }
    }

    private final ConfigurableApplicationContext context;

    private StreamWorker(App app) {
        context = app.start();
        stop();
    }

    static Worker starter(Lane lane) {
        lane.declareQueue(Map.of());
        return new StreamWorker(app(lane).properties(lane.starterProperties()));
    }

    /** The binder's republish-to-dlq with confirms. With its default three attempts, it blocks for 3 s on each failure. */
    static Worker binder(Lane lane, int maxAttempts, String confirms) {
        Peers.declareBoth(lane, Map.of());
        lane.client().declareExchange("DLX", "direct");
        lane.client().bind(lane.delayQueue(), "DLX", lane.queue());
        return new StreamWorker(app(lane)
                .properties(
                        BINDING + "consumer.max-attempts=" + maxAttempts,
                        "spring.rabbitmq.publisher-confirm-type=" + confirms));
    }

    private static App app(Lane lane) {
        Options options = lane.options();
        return BootWorker.app(lane, options.consumers())
                .bean("work", new Work(lane.meter()))
                .properties(
                        "spring.cloud.function.definition=work",
                        BINDING + "group=" + lane.queue(),
                        BINDING + "consumer.concurrency=" + options.consumers(),
                        RABBIT + "queue-name-group-only=true",
                        RABBIT + "bind-queue=false",
                        RABBIT + "container-type=" + options.container(),
                        RABBIT + "receive-timeout=50",
                        RABBIT + "prefetch=" + options.prefetch());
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
