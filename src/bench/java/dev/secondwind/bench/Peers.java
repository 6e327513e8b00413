package dev.secondwind.bench;

import dev.secondwind.rig.App;
import java.util.Map;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory.ConfirmType;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.retry.MessageRecoverer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecovererWithConfirms;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;

/** The ways to move a failed message into a delay queue. Each declares what it needs on its lane. */
final class Peers {

    static class Recovering {

        @Bean
        MessageRecoverer recoverer(
                RabbitTemplate template,
                @Value("${spring.rabbitmq.publisher-confirm-type}") ConfirmType confirms,
                @Value("${bench.delay-queue}") String delayQueue) {
            // As Spring recommends, and as the starter does.
            template.setUsePublisherConnection(true);
            return confirms == ConfirmType.NONE
                    ? new RepublishMessageRecoverer(template, "", delayQueue)
                    : new RepublishMessageRecovererWithConfirms(template, "", delayQueue, confirms);
        }

        @Bean
        ContainerCustomizer<SimpleMessageListenerContainer> simple(MessageRecoverer recoverer) {
            return container -> container.setAdviceChain(advice(recoverer));
        }

        @Bean
        ContainerCustomizer<DirectMessageListenerContainer> direct(MessageRecoverer recoverer) {
            return container -> container.setAdviceChain(advice(recoverer));
        }

        // Boot's retry interceptor with no retries does the same, but costs the recoverer speed.
        private static MethodInterceptor advice(MessageRecoverer recoverer) {
            return invocation -> {
                try {
                    return invocation.proceed();
                } catch (RuntimeException e) {
                    recoverer.recover((Message) invocation.getArguments()[1], e);
                    return null;
                }
            };
        }
    }

    private Peers() {}

    static Worker starter(Lane lane) {
        lane.declareQueue(Map.of());
        return new BootWorker(listening(lane, lane.options().consumers()).properties(lane.starterProperties()));
    }

    /** The same application without the starter. It would requeue a failed message for ever. */
    static Worker plain(Lane lane) {
        declareBoth(lane, Map.of());
        return new BootWorker(listening(lane, lane.options().consumers()));
    }

    /** The first failure goes straight to Spring's recoverer. */
    static Worker recoverer(Lane lane, ConfirmType confirms, int consumers) {
        declareBoth(lane, Map.of());
        return new BootWorker(listening(lane, consumers)
                .classes(Recovering.class)
                .properties(
                        "bench.delay-queue=" + lane.delayQueue(),
                        "spring.rabbitmq.publisher-confirm-type=" + confirms));
    }

    /** The broker's own dead-lettering, in its default and unconfirmed form. */
    static Worker reject(Lane lane) {
        declareBoth(lane, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", lane.delayQueue()));
        return new BootWorker(listening(lane, lane.options().consumers())
                .properties(BootWorker.listenerProperty(lane, "default-requeue-rejected=false")));
    }

    static Worker bare(Lane lane) {
        declareBoth(lane, Map.of());
        return new BareWorker(lane);
    }

    private static App listening(Lane lane, int consumers) {
        return BootWorker.app(lane, consumers).beans(new BootWorker.Listener(lane.meter()));
    }

    static void declareBoth(Lane lane, Map<String, ?> arguments) {
        lane.declareQueue(arguments);
        lane.declareDelayQueue();
    }
}
