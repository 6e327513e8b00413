package dev.secondwind.internals;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Every private member of Spring and the RabbitMQ client that we depend on, for want of a public one. Start-up checks
 * them all, so that a version which lacks one fails at once, and not when a message does.
 */
public enum Internals {
    ADVICE_CHAIN(Owner.CONTAINER, "getAdviceChain()"),
    AFTER_RECEIVE_POST_PROCESSORS(Owner.CONTAINER, "getAfterReceivePostProcessors()"),
    BATCHING_STRATEGY(Owner.CONTAINER, "getBatchingStrategy()"),
    /** The public getter takes a lock that {@code start()} holds while it waits for the very consumer that asks. */
    CONSUMER_ARGUMENTS(Owner.CONTAINER, "consumerArgs"),
    EXCLUSIVE(Owner.CONTAINER, "isExclusive()"),
    GLOBAL_QOS(Owner.CONTAINER, "isGlobalQos()"),
    OBSERVATION_REGISTRY(Owner.CONTAINER, "getObservationRegistry()"),
    PREFETCH_COUNT(Owner.CONTAINER, "getPrefetchCount()"),
    QUEUES(Owner.CONTAINER, "queues"),
    ROUTING_CONNECTION_FACTORY(Owner.CONTAINER, "getRoutingConnectionFactory()"),
    TRANSACTION_ATTRIBUTE(Owner.CONTAINER, "getTransactionAttribute()"),
    TRANSACTION_MANAGER(Owner.CONTAINER, "getTransactionManager()"),
    BATCH_SIZE(Owner.SIMPLE_CONTAINER, "batchSize"),
    MESSAGES_PER_ACK(Owner.DIRECT_CONTAINER, "messagesPerAck"),
    MONITOR_INTERVAL(Owner.DIRECT_CONTAINER, "monitorInterval"),
    FACTORY_PREFETCH_COUNT(Owner.CONTAINER_FACTORY, "prefetchCount"),
    ADAPTER_PROVIDER(Owner.ENDPOINT, "adapterProvider"),
    EXCEPTION_STRATEGY(Owner.ERROR_HANDLER, "getExceptionStrategy()"),
    /** The public getter takes a lock that is held while the factory connects, perhaps to a node that hangs. */
    ADDRESSES(Owner.CONNECTION_FACTORY, "addresses"),
    ADDRESS_RESOLVER(Owner.CONNECTION_FACTORY, "addressResolver"),
    TARGET_CONNECTION_FACTORY(Owner.ROUTING_FACTORY, "determineTargetConnectionFactory()"),
    TEMPLATE_OBSERVATION_ENABLED(Owner.TEMPLATE, "observationEnabled"),
    TEMPLATE_OBSERVATION_CONVENTION(Owner.TEMPLATE, "observationConvention"),
    CHANNEL_CONSUMERS(Owner.CLIENT_CHANNEL, "_consumers"),
    SOCKET(Owner.CLIENT_TRANSPORT, "_socket"),
    BINDER_CONNECTION_FACTORY(Owner.BINDER, "connectionFactory"),
    BINDER_CONSUMER_CUSTOMIZER(Owner.BINDER, "consumerCustomizer"),
    BINDER_CONTAINER_CUSTOMIZER(Owner.BINDER, "containerCustomizer"),
    BINDER_HANDLER_CUSTOMIZER(Owner.BINDER, "handlerCustomizer"),
    BINDER_PROVISIONER(Owner.BINDER, "provisioningProvider"),
    PROVISIONED_BEANS(Owner.PROVISIONER, "autoDeclareContext"),
    INBOUND_CONTAINER(Owner.INBOUND_ADAPTER, "messageListenerContainer"),
    INBOUND_RETRY_TEMPLATE(Owner.INBOUND_ADAPTER, "retryTemplate");

    /** By name, as Cloud Stream is optional. */
    private enum Owner {
        CONTAINER("org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer"),
        SIMPLE_CONTAINER("org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer"),
        DIRECT_CONTAINER("org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer"),
        CONTAINER_FACTORY("org.springframework.amqp.rabbit.config.AbstractRabbitListenerContainerFactory"),
        ENDPOINT("org.springframework.amqp.rabbit.listener.MethodRabbitListenerEndpoint"),
        ERROR_HANDLER("org.springframework.amqp.listener.ConditionalRejectingErrorHandler"),
        CONNECTION_FACTORY("org.springframework.amqp.rabbit.connection.AbstractConnectionFactory"),
        ROUTING_FACTORY("org.springframework.amqp.rabbit.connection.AbstractRoutingConnectionFactory"),
        TEMPLATE("org.springframework.amqp.rabbit.core.RabbitTemplate"),
        CLIENT_CHANNEL("com.rabbitmq.client.impl.ChannelN"),
        CLIENT_TRANSPORT("com.rabbitmq.client.impl.SocketFrameHandler"),
        BINDER("org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder"),
        PROVISIONER("org.springframework.cloud.stream.binder.rabbit.provisioning.RabbitExchangeQueueProvisioner"),
        INBOUND_ADAPTER("org.springframework.integration.amqp.inbound.AmqpInboundChannelAdapter");

        private final String className;

        Owner(String className) {
            this.className = className;
        }

        boolean isCloudStreams() {
            return this == BINDER || this == PROVISIONER || this == INBOUND_ADAPTER;
        }
    }

    private static final Map<Internals, AccessibleObject> FOUND = new ConcurrentHashMap<>();

    private final Owner owner;

    /** A field, or with parentheses a method. */
    private final String member;

    Internals(Owner owner, String member) {
        this.owner = owner;
        this.member = member;
    }

    /** @throws IllegalStateException naming each member that the libraries of this class loader lack */
    public static void check(@Nullable ClassLoader loader) {
        boolean cloudStream = ClassUtils.isPresent(Owner.BINDER.className, loader);
        List<String> missing = Stream.of(values())
                .filter(each -> cloudStream || !each.owner.isCloudStreams())
                .filter(each -> each.lookUp(loader) == null)
                .map(each -> each.owner.className + "." + each.member)
                .toList();
        if (!missing.isEmpty()) {
            throw new IllegalStateException(
                    "Second Wind cannot work with these versions of Spring and the RabbitMQ client, which lack %s. Use the versions that its README names, or set secondwind.enabled to false"
                            .formatted(String.join(", ", missing)));
        }
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> @Nullable T find(Object target) {
        AccessibleObject found = resolved();
        return (T)
                (found instanceof Method getter
                        ? ReflectionUtils.invokeMethod(getter, target)
                        : ReflectionUtils.getField((Field) found, target));
    }

    /** For a member that is never null. */
    @SuppressWarnings("TypeParameterUnusedInFormals")
    public <T> T get(Object target) {
        return requireNonNull(this.<T>find(target), member);
    }

    public void set(Object target, Object value) {
        ReflectionUtils.setField((Field) resolved(), target, value);
    }

    private AccessibleObject resolved() {
        return FOUND.computeIfAbsent(this, key -> {
            AccessibleObject found = requireNonNull(lookUp(Internals.class.getClassLoader()), member);
            found.setAccessible(true);
            return found;
        });
    }

    private @Nullable AccessibleObject lookUp(@Nullable ClassLoader loader) {
        if (!ClassUtils.isPresent(owner.className, loader)) {
            return null;
        }
        Class<?> type = ClassUtils.resolveClassName(owner.className, loader);
        return member.endsWith("()")
                ? ReflectionUtils.findMethod(type, member.substring(0, member.length() - 2))
                : ReflectionUtils.findField(type, member);
    }
}
