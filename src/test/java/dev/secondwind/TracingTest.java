package dev.secondwind;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import brave.Tracing;
import brave.handler.MutableSpan;
import brave.handler.SpanHandler;
import brave.propagation.TraceContext;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import dev.secondwind.support.BrokerTest;
import io.micrometer.observation.ObservationHandler.FirstMatchingCompositeObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BravePropagator;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.brave.bridge.W3CPropagation;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingReceiverTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingSenderTracingObservationHandler;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;

class TracingTest extends BrokerTest {

    private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
    private static final String PARENT = "00-" + TRACE + "-00f067aa0ba902b7-01";

    private final List<MutableSpan> spans = new CopyOnWriteArrayList<>();

    static class Throwing {
        @RabbitListener(queues = "${test.queue}")
        void on(String text) {
            throw new IllegalStateException("no luck");
        }
    }

    static class FailingLater {
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Void> on(String text) {
            return CompletableFuture.runAsync(
                    () -> new Throwing().on(text), CompletableFuture.delayedExecutor(20, MILLISECONDS));
        }
    }

    private void start(Object listener, String... properties) {
        Tracing tracing = closeAfter(Tracing.newBuilder()
                .traceId128Bit(true)
                .supportsJoin(false)
                .propagationFactory(new W3CPropagation())
                .addSpanHandler(new SpanHandler() {
                    @Override
                    public boolean end(TraceContext context, MutableSpan span, Cause cause) {
                        return spans.add(span);
                    }
                })
                .build());
        var tracer = new BraveTracer(tracing.tracer(), new BraveCurrentTraceContext(tracing.currentTraceContext()));
        var propagator = new BravePropagator(tracing);
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig()
                .observationHandler(new FirstMatchingCompositeObservationHandler(
                        new PropagatingReceiverTracingObservationHandler<>(tracer, propagator),
                        new PropagatingSenderTracingObservationHandler<>(tracer, propagator),
                        new DefaultTracingObservationHandler(tracer)));
        client.declare(queue);
        app(
                        "secondwind.defaults.delays=50ms,50ms",
                        "spring.rabbitmq.listener.simple.observation-enabled=true",
                        "spring.rabbitmq.listener.direct.observation-enabled=true")
                .properties(properties)
                .beans(registry, listener)
                .start();
    }

    private List<MutableSpan> await(brave.Span.Kind kind, int count) {
        return await().until(
                        () -> spans.stream().filter(span -> span.kind() == kind).toList(),
                        found -> found.size() == count);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void everyAttemptIsAnErrorInTheProducersTrace(boolean ordered) {
        start(new Throwing(), "secondwind.defaults.ordered=" + ordered);

        client.publish(
                "",
                queue,
                Client.persistent()
                        .contentType("text/plain")
                        .headers(Map.of("traceparent", PARENT))
                        .build(),
                new byte[1]);

        assertThat(Client.header(client.take(dlq), "traceparent")).isEqualTo(PARENT);
        await(brave.Span.Kind.CONSUMER, ordered ? 1 : 3);
        assertThat(await(brave.Span.Kind.PRODUCER, 3))
                .extracting(span -> span.tag("secondwind.attempt") + span.tag("outcome"))
                .containsExactlyInAnyOrder("1retried", "2retried", "3parked");
        assertThat(spans).allSatisfy(span -> {
            assertThat(span.traceId()).isEqualTo(TRACE);
            assertThat(span.error()).hasMessage("no luck");
        });
    }

    @ParameterizedTest
    @CsvSource({"simple,false", "direct,false", "simple,true"})
    void aMessageWithoutATraceKeepsTheOneOfItsFirstAttemptThroughAReplay(String container, boolean async) {
        start(async ? new FailingLater() : new Throwing(), "spring.rabbitmq.listener.type=" + container);

        client.publish(queue, "poison");
        GetResponse parked = client.take(dlq);
        client.publish("", queue, parked.getProps(), parked.getBody());

        String trace = await(brave.Span.Kind.CONSUMER, 6).get(0).traceId();
        assertThat(await(brave.Span.Kind.PRODUCER, 6))
                .allSatisfy(span -> assertThat(span.error()).hasMessage("no luck"));
        assertThat(spans).extracting(MutableSpan::traceId).containsOnly(trace);
    }
}
