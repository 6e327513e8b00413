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

/** The ways to move a failed message into a delay queue. Each declares what it needs around its queues. */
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

    static Worker starter(PeerQueues queues) {
        queues.declareQueue(Map.of());
        return new BootWorker(listening(queues, queues.options().consumers()).properties(queues.starterProperties()));
    }

    static Worker ordered(PeerQueues queues, String... properties) {
        queues.declareQueue(Map.of());
        // It has no delay queue of its own, and a round ends by counting what is in this one.
        queues.declareDelayQueue();
        return new BootWorker(listening(queues, 1)
                .properties(queues.starterProperties())
                .properties("secondwind.defaults.ordered=true")
                .properties(properties));
    }

    /** The same application without the starter. It would requeue a failed message for ever. */
    static Worker plain(PeerQueues queues) {
        declareBoth(queues, Map.of());
        return new BootWorker(listening(queues, queues.options().consumers()));
    }

    /** The first failure goes straight to Spring's recoverer. */
    static Worker recoverer(PeerQueues queues, ConfirmType confirms, int consumers) {
        declareBoth(queues, Map.of());
        return new BootWorker(listening(queues, consumers)
                .classes(Recovering.class)
                .properties(
                        "bench.delay-queue=" + queues.delayQueue(),
                        "spring.rabbitmq.publisher-confirm-type=" + confirms));
    }

    /** The broker's own dead-lettering, in its default and unconfirmed form. */
    static Worker reject(PeerQueues queues) {
        declareBoth(queues, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", queues.delayQueue()));
        return new BootWorker(listening(queues, queues.options().consumers())
                .properties(BootWorker.listenerProperty(queues, "default-requeue-rejected=false")));
    }

    static Worker bare(PeerQueues queues) {
        declareBoth(queues, Map.of());
        return new BareWorker(queues);
    }

    private static App listening(PeerQueues queues, int consumers) {
        return BootWorker.app(queues, consumers).beans(new BootWorker.Listener(queues.counter()));
    }

    static void declareBoth(PeerQueues queues, Map<String, ?> arguments) {
        queues.declareQueue(arguments);
        queues.declareDelayQueue();
    }
}
