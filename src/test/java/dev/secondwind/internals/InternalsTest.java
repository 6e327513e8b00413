package dev.secondwind.internals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.mockito.Mockito.mock;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.impl.AMQConnection;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.BrokerTest;
import io.micrometer.observation.ObservationRegistry;
import java.net.Socket;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.aopalliance.aop.Advice;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.listener.ConditionalRejectingErrorHandler;
import org.springframework.amqp.listener.FatalExceptionStrategy;
import org.springframework.amqp.rabbit.batch.BatchingStrategy;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.SimpleRoutingConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.MethodRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.support.micrometer.RabbitTemplateObservationConvention;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.rabbitmq.autoconfigure.RabbitProperties;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.cloud.stream.binder.rabbit.provisioning.RabbitExchangeQueueProvisioner;
import org.springframework.cloud.stream.config.ConsumerEndpointCustomizer;
import org.springframework.cloud.stream.config.ListenerContainerCustomizer;
import org.springframework.cloud.stream.config.ProducerMessageHandlerCustomizer;
import org.springframework.core.retry.RetryTemplate;
import org.springframework.integration.amqp.inbound.AmqpInboundChannelAdapter;
import org.springframework.integration.core.MessageProducer;
import org.springframework.messaging.MessageHandler;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;

/** Each private member still holds what its public setter was given. */
class InternalsTest extends BrokerTest {

    private final Set<Internals> pinned = EnumSet.noneOf(Internals.class);
    private final CachingConnectionFactory connections = new CachingConnectionFactory();

    @Test
    void everyMemberIsWhatWeTakeItFor() throws Exception {
        containers();
        factories();
        client();
        cloudStream();

        assertThat(pinned).containsExactlyInAnyOrder(Internals.values());
    }

    @Test
    void startUpNamesWhatALibraryLacks() {
        assertThatIllegalStateException()
                .isThrownBy(() -> Internals.check(without("com.rabbitmq.client.impl.ChannelN")))
                .withMessageContaining("lack com.rabbitmq.client.impl.ChannelN._consumers. ");
    }

    @Test
    void cloudStreamIsOptional() {
        assertThatNoException().isThrownBy(() -> Internals.check(without("org.springframework.cloud.")));
    }

    private void containers() {
        SimpleMessageListenerContainer simple = new SimpleMessageListenerContainer(connections);
        pin(Internals.ADVICE_CHAIN, simple, new Advice[] {mock(Advice.class)}, simple::setAdviceChain);
        pin(
                Internals.AFTER_RECEIVE_POST_PROCESSORS,
                simple,
                List.of(mock(MessagePostProcessor.class)),
                list -> simple.setAfterReceivePostProcessors(list.get(0)));
        pin(Internals.BATCHING_STRATEGY, simple, mock(BatchingStrategy.class), simple::setBatchingStrategy);
        pin(
                Internals.CONSUMER_ARGUMENTS,
                simple,
                Map.<String, Object>of("x-priority", 3),
                simple::setConsumerArguments);
        pin(Internals.EXCLUSIVE, simple, true, simple::setExclusive);
        pin(Internals.GLOBAL_QOS, simple, true, simple::setGlobalQos);
        pin(Internals.PREFETCH_COUNT, simple, 17, simple::setPrefetchCount);
        pin(Internals.QUEUES, simple, List.of(new Queue(queue)), list -> simple.setQueues(list.get(0)));
        pin(
                Internals.ROUTING_CONNECTION_FACTORY,
                simple,
                new SimpleRoutingConnectionFactory(),
                simple::setConnectionFactory);
        pin(
                Internals.TRANSACTION_ATTRIBUTE,
                simple,
                new DefaultTransactionAttribute(3),
                simple::setTransactionAttribute);
        pin(
                Internals.TRANSACTION_MANAGER,
                simple,
                mock(PlatformTransactionManager.class),
                simple::setTransactionManager);
        pin(Internals.BATCH_SIZE, simple, 7, simple::setBatchSize);
        pin(Internals.OBSERVATION_REGISTRY, simple, ObservationRegistry.NOOP, none -> {});

        DirectMessageListenerContainer direct = new DirectMessageListenerContainer(connections);
        pin(Internals.MESSAGES_PER_ACK, direct, 9, direct::setMessagesPerAck);
        pin(Internals.MONITOR_INTERVAL, direct, 123L, direct::setMonitorInterval);

        MethodRabbitListenerEndpoint endpoint = new MethodRabbitListenerEndpoint();
        pin(
                Internals.ADAPTER_PROVIDER,
                endpoint,
                mock(MethodRabbitListenerEndpoint.AdapterProvider.class),
                endpoint::setAdapterProvider);
        FatalExceptionStrategy strategy = failure -> true;
        pin(Internals.EXCEPTION_STRATEGY, new ConditionalRejectingErrorHandler(strategy), strategy, given -> {});
    }

    private void factories() {
        SimpleRabbitListenerContainerFactory factory = new SimpleRabbitListenerContainerFactory();
        pin(Internals.FACTORY_PREFETCH_COUNT, factory, 19, factory::setPrefetchCount);
        pin(
                Internals.ADDRESSES,
                connections,
                List.of(new Address(Rabbit.HOST, 1)),
                list -> connections.setAddresses(Rabbit.HOST + ":1"));
        pin(Internals.ADDRESS_RESOLVER, connections, mock(AddressResolver.class), connections::setAddressResolver);
        SimpleRoutingConnectionFactory routing = new SimpleRoutingConnectionFactory();
        pin(Internals.TARGET_CONNECTION_FACTORY, routing, connections, routing::setDefaultTargetConnectionFactory);
        RabbitTemplate template = new RabbitTemplate(connections);
        pin(Internals.TEMPLATE_OBSERVATION_ENABLED, template, true, template::setObservationEnabled);
        pin(
                Internals.TEMPLATE_OBSERVATION_CONVENTION,
                template,
                mock(RabbitTemplateObservationConvention.class),
                template::setObservationConvention);
    }

    private void client() throws Exception {
        com.rabbitmq.client.ConnectionFactory plain = new com.rabbitmq.client.ConnectionFactory();
        plain.setHost(Rabbit.HOST);
        plain.setPort(rabbit.amqpPort());
        plain.setVirtualHost(vhost);
        plain.setAutomaticRecoveryEnabled(false);
        AMQConnection connection = (AMQConnection) closeAfter(plain.newConnection());
        Channel channel = connection.createChannel();
        client.declare(queue);
        DefaultConsumer consumer = new DefaultConsumer(channel);
        pin(Internals.CHANNEL_CONSUMERS, channel, Map.of(channel.basicConsume(queue, consumer), consumer), given -> {});
        assertThat(Internals.SOCKET.<Socket>get(connection.getFrameHandler()).getPort())
                .isEqualTo(rabbit.amqpPort());
        pinned.add(Internals.SOCKET);
    }

    @SuppressWarnings("removal") // The container type that the binder and the adapter take.
    private void cloudStream() {
        RabbitExchangeQueueProvisioner provisioner = new RabbitExchangeQueueProvisioner(connections);
        ListenerContainerCustomizer<org.springframework.amqp.rabbit.listener.MessageListenerContainer> customizer =
                (container, destination, group) -> {};
        RabbitMessageChannelBinder binder =
                new RabbitMessageChannelBinder(connections, new RabbitProperties(), provisioner, customizer);
        pin(Internals.BINDER_CONNECTION_FACTORY, binder, connections, given -> {});
        pin(Internals.BINDER_CONTAINER_CUSTOMIZER, binder, customizer, given -> {});
        pin(Internals.BINDER_PROVISIONER, binder, provisioner, given -> {});
        ConsumerEndpointCustomizer<MessageProducer> consumers = (endpoint, destination, group) -> {};
        pin(Internals.BINDER_CONSUMER_CUSTOMIZER, binder, consumers, binder::setConsumerEndpointCustomizer);
        ProducerMessageHandlerCustomizer<MessageHandler> producers = (handler, destination) -> {};
        pin(Internals.BINDER_HANDLER_CUSTOMIZER, binder, producers, binder::setProducerMessageHandlerCustomizer);
        assertThat(Internals.PROVISIONED_BEANS.<Object>get(provisioner)).isInstanceOf(ListableBeanFactory.class);
        pinned.add(Internals.PROVISIONED_BEANS);

        SimpleMessageListenerContainer container = new SimpleMessageListenerContainer(connections);
        AmqpInboundChannelAdapter adapter = new AmqpInboundChannelAdapter(container);
        pin(Internals.INBOUND_CONTAINER, adapter, container, given -> {});
        pin(Internals.INBOUND_RETRY_TEMPLATE, adapter, new RetryTemplate(), adapter::setRetryTemplate);
    }

    private <T> void pin(Internals member, Object owner, T value, java.util.function.Consumer<T> setter) {
        setter.accept(value);
        assertThat(member.<Object>find(owner)).as(member.name()).isEqualTo(value);
        pinned.add(member);
    }

    private ClassLoader without(String prefix) {
        return new ClassLoader(getClass().getClassLoader()) {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (name.startsWith(prefix)) {
                    throw new ClassNotFoundException(name);
                }
                return super.loadClass(name, resolve);
            }
        };
    }
}
