package dev.secondwind.cloudstream;

import static java.util.Objects.requireNonNull;

import dev.secondwind.BatchFailure;
import dev.secondwind.Verdict;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.QueueSettings;
import dev.secondwind.container.ContainerOptions;
import dev.secondwind.container.ListenerContainers;
import dev.secondwind.flow.Prefetch;
import dev.secondwind.internals.Internals;
import dev.secondwind.policy.Causes;
import dev.secondwind.topology.AppDeclarations;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.cloud.function.context.FunctionCatalog;
import org.springframework.cloud.function.context.catalog.SimpleFunctionRegistry.FunctionInvocationWrapper;
import org.springframework.cloud.stream.binder.ConsumerProperties;
import org.springframework.cloud.stream.binder.DefaultBinderFactory;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.cloud.stream.binder.rabbit.properties.RabbitConsumerProperties;
import org.springframework.cloud.stream.binding.Bindable;
import org.springframework.cloud.stream.config.BindingProperties;
import org.springframework.cloud.stream.config.BindingServiceProperties;
import org.springframework.cloud.stream.config.ConsumerEndpointCustomizer;
import org.springframework.cloud.stream.config.ListenerContainerCustomizer;
import org.springframework.cloud.stream.function.BindableFunctionProxyFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.core.env.Environment;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.core.retry.RetryTemplate;
import org.springframework.integration.amqp.inbound.AmqpInboundChannelAdapter;
import org.springframework.integration.core.MessageProducer;
import org.springframework.integration.support.context.NamedComponent;
import org.springframework.util.StringUtils;
import org.springframework.util.backoff.BackOff;

/**
 * Takes over the failures of each consumer binding. It comes in as the binder's endpoint customizer, the one point at
 * which the binding's name, its container and the binder's own error handling are all at hand.
 */
public final class Bindings
        implements DefaultBinderFactory.Listener,
                SmartInitializingSingleton,
                ApplicationListener<ContextRefreshedEvent> {

    private final ApplicationContext context;
    private final ListenerContainers containers;
    private final AppDeclarations app;
    private final ConsumerCatalog catalog;

    /** Where the dead letters of each covered queue go. */
    private final Map<String, String> deadLetterQueues = new ConcurrentHashMap<>();

    private final Set<AbstractMessageListenerContainer> customizedPrefetch =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private volatile @Nullable RuntimeException misconfigured;

    public Bindings(
            ApplicationContext context, ListenerContainers containers, AppDeclarations app, ConsumerCatalog catalog) {
        this.context = context;
        this.containers = containers;
        this.app = app;
        this.catalog = catalog;
    }

    @Override
    public void afterSingletonsInstantiated() {
        context.getBeanProvider(BindingServiceProperties.class)
                .ifAvailable(properties ->
                        app.expect(queue -> List.copyOf(properties.getBindings().values()).stream()
                                .anyMatch(binding -> mayDeclare(binding, queue))));
        for (String source : Binders.pollableSources(context.getEnvironment())) {
            containers.leaveAlone(
                    "the pollable source '" + source + "'",
                    "it has no listener container. Use a function to get retries");
        }
    }

    /** The binder only logs a binding that fails, and tries it again for ever. */
    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        RuntimeException failure = misconfigured;
        if (failure != null && event.getApplicationContext().equals(context)) {
            throw failure;
        }
    }

    @Override
    public void afterBinderContextInitialized(String binderName, ConfigurableApplicationContext binderContext) {
        for (RabbitMessageChannelBinder binder :
                binderContext.getBeansOfType(RabbitMessageChannelBinder.class).values()) {
            watchContainerCustomizer(binder);
            ConsumerEndpointCustomizer<MessageProducer> users = Internals.BINDER_CONSUMER_CUSTOMIZER.get(binder);
            binder.setConsumerEndpointCustomizer((endpoint, destination, group) -> {
                users.configure(endpoint, destination, group);
                try {
                    if (endpoint instanceof AmqpInboundChannelAdapter adapter) {
                        attach(binder, adapter, group, binderContext.getEnvironment());
                    }
                } catch (RuntimeException e) {
                    misconfigured = e;
                    throw e;
                }
            });
        }
    }

    /** A customizer that sets the prefetch to the binder's own default has chosen it all the same. */
    private void watchContainerCustomizer(RabbitMessageChannelBinder binder) {
        ListenerContainerCustomizer<Object> users = Internals.BINDER_CONTAINER_CUSTOMIZER.get(binder);
        ListenerContainerCustomizer<Object> watched = (container, destination, group) -> {
            Runnable customize = () -> users.configure(container, destination, group);
            if (!(container instanceof AbstractMessageListenerContainer ours)) {
                customize.run();
            } else if (!Prefetch.isLeftAlone(ours, customize)) {
                customizedPrefetch.add(ours);
            }
        };
        Internals.BINDER_CONTAINER_CUSTOMIZER.set(binder, watched);
    }

    private void attach(
            RabbitMessageChannelBinder binder,
            AmqpInboundChannelAdapter adapter,
            @Nullable String group,
            Environment binders) {
        String name = requireNonNull(((NamedComponent) requireNonNull(adapter.getOutputChannel())).getBeanName());
        RabbitConsumerProperties rabbit = binder.getExtendedConsumerProperties(name);
        String what = "the binding '" + name + "'";
        if (!StringUtils.hasText(group) || !rabbit.isDurableSubscription()) {
            containers.leaveAlone(
                    what, "its queue is temporary. Give it a group and a durable subscription to get retries");
            return;
        }
        if (rabbit.isAutoBindDlq() && rabbit.getDlqTtl() != null && rabbit.getDlqDeadLetterExchange() != null) {
            containers.leaveAlone(
                    what,
                    "it retries through a TTL on its dead-letter queue. Replace that queue with one that has no dlq-ttl to get retries");
            return;
        }
        if (isReactive(name)) {
            containers.leaveAlone(
                    what,
                    "a failure in a reactive function cannot be tied to one message. Use an imperative function to get retries");
            return;
        }
        if (!(Internals.INBOUND_CONTAINER.find(adapter) instanceof AbstractMessageListenerContainer container)) {
            containers.leaveAlone(what, "it reads a stream, where every reader would see a retry");
            return;
        }
        Binders.declarations(binder).forEach(app::add);

        BindingServiceProperties all = context.getBean(BindingServiceProperties.class);
        ConsumerProperties consumer = all.getConsumerProperties(name);
        BindingSettings settings = new BindingSettings(name, group, consumer, rabbit, hasOwnRetries(name, consumer));
        List<String> queues = List.of(container.getQueueNames());
        for (String queue : queues) {
            QueueSettings resolved = catalog.settings(queue, settings.overrides(queue));
            if (resolved.disabledBy() == null) {
                deadLetterQueues.put(
                        queue,
                        resolved.route(queue, resolved.policy(true))
                                .deadLetters()
                                .queue());
            }
        }
        if (queues.stream().anyMatch(deadLetterQueues::containsKey)
                && !container.getAcknowledgeMode().isAutoAck()) {
            letFailuresOut(adapter, settings.ownRetries());
        }
        boolean chosenPrefetch = customizedPrefetch.contains(container)
                || rabbit.getPrefetch() != new RabbitConsumerProperties().getPrefetch()
                || Stream.of(context.getEnvironment(), binders)
                        .anyMatch(environment -> isSet(environment, "spring.cloud.stream.rabbit", name, "prefetch"));
        containers.attach(
                container,
                new ContainerOptions(
                        settings::overrides,
                        (other, queue) -> settings.withoutPartition(other).equals(settings.withoutPartition(queue))
                                || (deadLetterQueues.containsKey(other)
                                        && Objects.equals(deadLetterQueues.get(other), deadLetterQueues.get(queue))),
                        new ErrorMessages(
                                context, all.getBindingProperties(name).getErrorHandlerDefinition()),
                        chosenPrefetch ? Prefetch.Choice.USERS : Prefetch.Choice.NONE));
    }

    /** The binder's error channel would swallow the failure. Its retry template stays, as functions read its {@code deliveryAttempt}. */
    @SuppressWarnings("NullAway") // Having no error channel is the adapter's own default.
    private static void letFailuresOut(AmqpInboundChannelAdapter adapter, boolean ownRetries) {
        adapter.setErrorChannel(null);
        RetryTemplate binders = Internals.INBOUND_RETRY_TEMPLATE.find(adapter);
        if (binders == null) {
            return;
        }
        RetryPolicy policy = binders.getRetryPolicy();
        RetryTemplate template = new RetryTemplate(new RetryPolicy() {
            @Override
            public boolean shouldRetry(Throwable failure) {
                return ownRetries
                        && Causes.find(failure, Verdict.class) == null
                        && Causes.find(failure, BatchFailure.class) == null
                        && policy.shouldRetry(failure);
            }

            @Override
            public Duration getTimeout() {
                return policy.getTimeout();
            }

            @Override
            public BackOff getBackOff() {
                return policy.getBackOff();
            }
        });
        template.setRetryListener(binders.getRetryListener());
        adapter.setRetryTemplate(template);
        adapter.setRecoveryCallback((attributes, failure) -> {
            throw failure.getCause() instanceof RuntimeException cause ? cause : new CompletionException(failure);
        });
    }

    private boolean hasOwnRetries(String binding, ConsumerProperties consumer) {
        return consumer.getMaxAttempts() != new ConsumerProperties().getMaxAttempts()
                || consumer.getRetryTemplateName() != null
                || isSet(context.getEnvironment(), "spring.cloud.stream", binding, "max-attempts");
    }

    /** Whether the user wrote a consumer's key, for the binding or for all, even if only to repeat its default. */
    private static boolean isSet(Environment environment, String prefix, String binding, String key) {
        List<ConfigurationPropertyName> keys = Stream.of("bindings." + binding, "default")
                .map(scope -> ConfigurationPropertyName.adapt(prefix + "." + scope + ".consumer." + key, '.'))
                .toList();
        return StreamSupport.stream(
                        ConfigurationPropertySources.get(environment).spliterator(), false)
                .anyMatch(source -> keys.stream().anyMatch(name -> source.getConfigurationProperty(name) != null));
    }

    private boolean isReactive(String binding) {
        FunctionCatalog functions = context.getBean(FunctionCatalog.class);
        return context.getBeansOfType(Bindable.class).values().stream()
                .filter(bindable -> bindable instanceof BindableFunctionProxyFactory
                        && bindable.getInputs().contains(binding))
                .map(bindable -> functions.<FunctionInvocationWrapper>lookup(
                        ((BindableFunctionProxyFactory) bindable).getFunctionDefinition()))
                .anyMatch(function -> function != null
                        && (function.isInputTypePublisher()
                                || function.isOutputTypePublisher()
                                || function.getRawInputType().getName().startsWith("reactor.")));
    }

    /** Generous, as the prefix and the naming are the binder's, which does not exist yet. */
    private static boolean mayDeclare(BindingProperties binding, String queue) {
        String[] required = binding.getProducer() == null
                ? new String[0]
                : binding.getProducer().getRequiredGroups();
        return Stream.concat(Stream.ofNullable(binding.getGroup()), Stream.of(required))
                .anyMatch(queue::contains);
    }
}
