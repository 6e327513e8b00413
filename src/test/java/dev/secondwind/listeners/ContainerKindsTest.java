package dev.secondwind.listeners;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Answers.RETURNS_DEFAULTS;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.mockingDetails;

import com.rabbitmq.client.Channel;
import dev.secondwind.DeadLetter;
import dev.secondwind.Retries;
import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.Rabbit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateAcknowledgeAmqpException;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.listener.ConditionalRejectingErrorHandler;
import org.springframework.amqp.listener.ListenerExecutionFailedException;
import org.springframework.amqp.rabbit.annotation.RabbitHandler;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.Connection;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.SimpleRoutingConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.util.ErrorHandler;

class ContainerKindsTest extends ListenerTest {

    private void handle(Message message) {
        failIfPoison(note(message));
    }

    private void assertThreeCallsThenParked() {
        publish("poison");
        awaitAlert();
        assertThat(calls).containsExactly("poison1", "poison2", "poison3");
    }

    private CachingConnectionFactory connections(String host) {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(host);
        closeAfter(factory::destroy);
        return factory;
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aContainerThatIsABean(boolean simple) {
        AbstractMessageListenerContainer container = simple
                ? new SimpleMessageListenerContainer(connections(vhost))
                : new DirectMessageListenerContainer(connections(vhost));
        container.setQueueNames(queue);
        container.setMessageListener(this::handle);
        start(container);

        assertThreeCallsThenParked();
    }

    @Test
    void anEndpointRegisteredAtRunTimeAndAQueueAddedLater() {
        start(application());
        String first = unique("first");
        client.declare(first);
        SimpleRabbitListenerEndpoint endpoint = new SimpleRabbitListenerEndpoint();
        endpoint.setId("late");
        endpoint.setQueueNames(first);
        endpoint.setMessageListener(this::handle);
        RabbitListenerEndpointRegistry registry = context.getBean(RabbitListenerEndpointRegistry.class);
        registry.registerListenerContainer(endpoint, context.getBean(SimpleRabbitListenerContainerFactory.class), true);
        assertThat(client.exists(first + ".dlq")).isTrue();

        ((AbstractMessageListenerContainer) requireNonNull(registry.getListenerContainer("late"))).addQueueNames(queue);

        assertThreeCallsThenParked();
    }

    @Test
    void aRoutingFactorySendsRetriesAndTheListenersOwnSendsToTheChosenBroker() {
        SimpleRoutingConnectionFactory routing = new SimpleRoutingConnectionFactory();
        routing.setDefaultTargetConnectionFactory(connections(newVhost()));
        routing.setTargetConnectionFactories(Map.of("[" + queue + "]", connections(vhost)));
        String out = unique("out");
        client.declare(out);
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(routing);
        container.setQueueNames(queue);
        container.setMessageListener(message -> {
            new RabbitTemplate(routing).convertAndSend(out, "sent");
            handle(message);
        });
        start(container);

        assertThreeCallsThenParked();
        client.awaitDepth(out, 3);
    }

    @Test
    void aTopicIsDeclaredOnTheConnectionFactoryThatItsEntryNames() {
        String other = newVhost();
        start(application(
                        "secondwind.consumers.a.topic=here",
                        "secondwind.consumers.a.connection-factory=one",
                        "secondwind.consumers.b.topic=there",
                        "secondwind.consumers.b.connection-factory=two",
                        "spring.autoconfigure.exclude=org.springframework.boot.rabbitmq.autoconfigure.RabbitAutoConfiguration")
                .bean("one", connections(vhost))
                .bean("two", connections(other)));

        assertThat(management.queueNames(vhost)).contains("here.a").doesNotContain("there.b");
        assertThat(management.queueNames(other)).contains("there.b", "there.b.dlq");
    }

    @RabbitListener(queues = "${test.queue}")
    @Retries(delays = "60ms")
    class Handlers {
        @RabbitHandler
        void on(String text, Message message) {
            handle(message);
        }
    }

    @Test
    void aClassLevelListener() {
        start(new Handlers());

        publish("poison");

        assertThat(awaitAlert().reason()).isEqualTo("exhausted");
        assertThat(calls).containsExactly("poison1", "poison2");
    }

    @Test
    @EnabledForJreRange(minVersion = 21)
    void virtualThreads() {
        start(application("spring.threads.virtual.enabled=true").listener(queue, message -> {
            assertThat(Thread.currentThread().toString()).startsWith("VirtualThread");
            handle(message);
        }));

        assertThreeCallsThenParked();
    }

    @Test
    void ackModeNoneIsLeftAloneAndNamed() {
        start(application("spring.rabbitmq.listener.simple.acknowledge-mode=none")
                .listener(queue, this::handle));

        logs.await("alone", "NONE");
        assertThat(client.exists(dlq)).isFalse();
    }

    @Test
    void theApplicationsAdviceCustomizerAndErrorHandlerStillRun() {
        List<String> seen = new CopyOnWriteArrayList<>();
        ContainerCustomizer<SimpleMessageListenerContainer> customizer = new ContainerCustomizer<>() {
            @Override
            public void configure(SimpleMessageListenerContainer container) {
                container.setAdviceChain((MethodInterceptor) invocation -> {
                    seen.add("advice");
                    return invocation.proceed();
                });
                container.setErrorHandler(failure -> seen.add("handler"));
            }
        };
        start(application().beans(customizer).listener(queue, this::handle));

        assertThreeCallsThenParked();
        assertThat(seen).containsExactly("advice", "handler", "advice", "handler", "advice", "handler");
    }

    @Test
    void springsErrorHandlerCannotDiscardARetryEvenThroughAnother() {
        ErrorHandler springs = new ConditionalRejectingErrorHandler(failure -> calls.size() > 1);
        ContainerCustomizer<SimpleMessageListenerContainer> customizer = new ContainerCustomizer<>() {
            @Override
            public void configure(SimpleMessageListenerContainer container) {
                container.setErrorHandler(failure -> springs.handleError(failure));
            }
        };
        start(application().beans(customizer).listener(queue, this::handle));

        publish("poison");

        client.awaitDepth(dlq, 1);
        assertThat(calls).containsExactly("poison1", "poison2");
    }

    @Test
    void bootsRetryMakesItsCallsOnEachDelivery() {
        start(application(
                        "spring.rabbitmq.listener.simple.retry.enabled=true",
                        "spring.rabbitmq.listener.simple.retry.max-retries=1",
                        "spring.rabbitmq.listener.simple.retry.initial-interval=1ms")
                .listener(queue, this::handle));

        publish("poison");

        assertThat(awaitAlert().exception()).isEqualTo(IllegalStateException.class.getName());
        assertThat(calls).containsExactly("poison1", "poison1", "poison2", "poison2", "poison3", "poison3");
    }

    @Test
    void springsControlExceptionsParkDiscardAndRequeueBareOrWrapped() {
        start(application().listener(queue, message -> {
            String text = note(message);
            RuntimeException control = text.startsWith("reject")
                    ? new AmqpRejectAndDontRequeueException("no")
                    : text.startsWith("ack")
                            ? new ImmediateAcknowledgeAmqpException("done")
                            : new ImmediateRequeueAmqpException("again");
            throw text.endsWith("Wrapped") ? new IllegalStateException(control) : control;
        }));

        publish("reject", "rejectWrapped", "ack", "ackWrapped", "requeue", "requeueWrapped");

        assertThat(awaitAlerts(4))
                .extracting(letter -> text(letter.message()) + " " + letter.reason()
                        + letter.history().size())
                .containsExactlyInAnyOrder(
                        "reject rejected1",
                        "rejectWrapped rejected1",
                        "requeue exhausted3",
                        "requeueWrapped exhausted3");
        assertThat(calls).hasSize(10).contains("ack1", "ackWrapped1");
        assertSettled(4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void anErrorIsAFailureLikeAnyOther(String container) {
        start(application("spring.rabbitmq.listener.type=" + container).listener(queue, message -> {
            throw note(message).equals("deep") ? new StackOverflowError() : new NoClassDefFoundError("Gone");
        }));

        publish("deep", "gone");

        assertThat(awaitAlerts(2))
                .extracting(DeadLetter::exception)
                .containsExactlyInAnyOrder("java.lang.StackOverflowError", "java.lang.NoClassDefFoundError");
        assertThat(calls).hasSize(6);
    }

    @Test
    void onAQueueThatIsLeftAloneAPostProcessorsFailureIsRequeuedAsInSpring() {
        AtomicBoolean failed = new AtomicBoolean();
        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(connections(vhost));
        container.setQueueNames(queue);
        container.setMessageListener(message -> calls.add(text(message)));
        container.setAfterReceivePostProcessors(message -> {
            failIfPoison(failed.getAndSet(true) ? "" : "poison");
            return message;
        });
        start(container, "secondwind.defaults.enabled=false");

        publish("kept");

        awaitCalls(1);
        assertThat(calls).containsExactly("kept");
    }

    @Test
    void anApplicationWhoseConnectionFactoryIsAMockStarts() {
        Channel channel = mock(Channel.class);
        Connection connection = mock(
                Connection.class,
                call -> call.getMethod().getName().equals("createChannel") ? channel : RETURNS_DEFAULTS.answer(call));
        ConnectionFactory factory = mock(
                ConnectionFactory.class,
                call -> call.getMethod().getName().equals("createConnection")
                        ? connection
                        : RETURNS_DEFAULTS.answer(call));

        start(application("secondwind.consumers.a.topic=t").beans(factory).listener(queue, this::handle));

        assertThat(mockingDetails(channel).getInvocations())
                .anyMatch(call -> call.getMethod().getName().equals("basicConsume"));
    }

    class HeaderOnly {
        @RabbitListener(queues = "${test.queue}")
        void on(@org.springframework.messaging.handler.annotation.Header(SecondWindHeaders.ATTEMPT) int attempt) {
            calls.add("poison" + attempt);
            failIfPoison("poison");
        }
    }

    @Test
    void theApplicationsAdviceSeesAnAnnotatedMethodsFailureAndThatMethodItsHeader() {
        List<String> seen = new CopyOnWriteArrayList<>();
        ContainerCustomizer<SimpleMessageListenerContainer> customizer = new ContainerCustomizer<>() {
            @Override
            public void configure(SimpleMessageListenerContainer container) {
                container.setAdviceChain((MethodInterceptor) invocation -> {
                    try {
                        return invocation.proceed();
                    } catch (ListenerExecutionFailedException e) {
                        seen.add(e.getCause().getMessage());
                        throw e;
                    }
                });
            }
        };
        start(application().beans(customizer, new HeaderOnly()));

        assertThreeCallsThenParked();
        assertThat(seen).containsExactly("poison", "poison", "poison");
    }
}
