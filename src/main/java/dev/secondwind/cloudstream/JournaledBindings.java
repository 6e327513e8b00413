package dev.secondwind.cloudstream;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.internals.Internals;
import dev.secondwind.journal.write.EventRecorder;
import dev.secondwind.journal.write.GroupQueue;
import dev.secondwind.send.TemplateSends;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.amqp.core.Binding;
import org.springframework.amqp.core.Declarable;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.cloud.stream.binder.BindingCreatedEvent;
import org.springframework.cloud.stream.binder.ConsumerProperties;
import org.springframework.cloud.stream.binder.DefaultBinderFactory;
import org.springframework.cloud.stream.binder.ProducerProperties;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.cloud.stream.binder.rabbit.properties.RabbitCommonProperties;
import org.springframework.cloud.stream.config.BindingProperties;
import org.springframework.cloud.stream.config.BindingServiceProperties;
import org.springframework.cloud.stream.config.ProducerMessageHandlerCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.integration.amqp.outbound.AmqpOutboundEndpoint;
import org.springframework.messaging.MessageHandler;
import org.springframework.util.StringUtils;

/** Tells the journal what the bindings send, and which groups, partitions and pollers they stand for. */
public final class JournaledBindings implements DefaultBinderFactory.Listener, GroupQueue.Finder {

    private final Supplier<BindingServiceProperties> properties;
    private final Set<String> polled;
    private final TemplateSends templates;
    private final Supplier<EventRecorder> reporter;
    private final List<RabbitMessageChannelBinder> binders = new CopyOnWriteArrayList<>();

    /** Cloud Stream asks for its listeners before any properties can be bound, so the journal is asked for later. */
    public JournaledBindings(
            Supplier<BindingServiceProperties> properties,
            Environment environment,
            TemplateSends templates,
            Supplier<EventRecorder> reporter) {
        this.properties = properties;
        this.templates = templates;
        this.reporter = reporter;
        this.polled = Binders.pollableSources(environment).stream()
                .map(source -> source + "-in-0")
                .collect(Collectors.toSet());
    }

    @Override
    public void afterBinderContextInitialized(String binderName, ConfigurableApplicationContext binderContext) {
        for (RabbitMessageChannelBinder binder :
                binderContext.getBeansOfType(RabbitMessageChannelBinder.class).values()) {
            binders.add(binder);
            ProducerMessageHandlerCustomizer<MessageHandler> users = Internals.BINDER_HANDLER_CUSTOMIZER.get(binder);
            binder.setProducerMessageHandlerCustomizer((MessageHandler handler, String destination) -> {
                users.configure(handler, destination);
                if (handler instanceof AmqpOutboundEndpoint endpoint && endpoint.getRabbitTemplate() != null) {
                    templates.attach(endpoint.getRabbitTemplate());
                }
            });
        }
        binderContext.addApplicationListener(event -> {
            if (event instanceof BindingCreatedEvent) {
                reporter.get().declarationsChanged();
            }
        });
    }

    @Override
    public List<GroupQueue> find(Predicate<ConnectionFactory> home) {
        List<GroupQueue> found = new ArrayList<>();
        for (RabbitMessageChannelBinder binder : binders) {
            if (home.test(Internals.BINDER_CONNECTION_FACTORY.get(binder))) {
                List<Declarable> declared = Binders.declarations(binder);
                Map.copyOf(properties.get().getBindings())
                        .forEach((name, binding) -> found.addAll(groupsOf(binder, declared, name, binding)));
            }
        }
        return found;
    }

    private List<GroupQueue> groupsOf(
            RabbitMessageChannelBinder binder, List<Declarable> declared, String name, BindingProperties binding) {
        List<GroupQueue> found = new ArrayList<>();
        ConsumerProperties consumer = requireNonNullElse(binding.getConsumer(), new ConsumerProperties());
        ProducerProperties producer = binding.getProducer();
        for (String destination :
                StringUtils.tokenizeToStringArray(requireNonNullElse(binding.getDestination(), name), ",")) {
            if (StringUtils.hasText(binding.getGroup())) {
                var rabbit = binder.getExtendedConsumerProperties(name);
                Topic topic = new Topic(declared, rabbit, destination, consumer.isPartitioned());
                List<GroupQueue> own = topic.queues(binding.getGroup(), polled.contains(name));
                found.addAll(own);
                if (consumer.isPartitioned() && !own.isEmpty()) {
                    found.add(GroupQueue.partitions(
                            topic.name(),
                            Math.max(
                                    consumer.getInstanceCount(),
                                    properties.get().getInstanceCount())));
                }
            }
            if (producer != null) {
                Topic topic = new Topic(
                        declared, binder.getExtendedProducerProperties(name), destination, producer.isPartitioned());
                Stream.of(producer.getRequiredGroups()).forEach(group -> found.addAll(topic.queues(group, false)));
                if (producer.isPartitioned()) {
                    found.add(GroupQueue.partitions(topic.name(), producer.getPartitionCount()));
                }
            }
        }
        return found;
    }

    private record Topic(
            List<Declarable> declared, RabbitCommonProperties rabbit, String destination, boolean partitioned) {

        String name() {
            return rabbit.getPrefix() + destination;
        }

        /** Those that this binder has really declared, as a binding may belong to another. */
        List<GroupQueue> queues(String group, boolean polls) {
            String suffix = partitioned ? "-([0-9]{1,6})" : "";
            // Only a consumer's queue has the prefix before a bare group.
            Pattern names = Pattern.compile("(?:%s)%s%s"
                    .formatted(
                            rabbit.isQueueNameGroupOnly()
                                    ? Pattern.quote(rabbit.getPrefix()) + "|"
                                    : Pattern.quote(name() + "."),
                            Pattern.quote(group),
                            suffix));
            return all(Queue.class)
                    .filter(queue -> queue.isDurable() && !queue.isAutoDelete())
                    .map(queue -> names.matcher(queue.getName()))
                    .filter(Matcher::matches)
                    .map(queue -> new GroupQueue(
                            queue.group(),
                            name(),
                            rabbit.getExchangeType(),
                            group,
                            partitioned ? Integer.parseInt(queue.group(1)) : -1,
                            all(Binding.class)
                                    .filter(binding -> queue.group().equals(binding.getDestination())
                                            && name().equals(binding.getExchange()))
                                    .map(binding -> requireNonNullElse(binding.getRoutingKey(), ""))
                                    .toList(),
                            polls))
                    .toList();
        }

        private <T> Stream<T> all(Class<T> type) {
            return declared.stream().filter(type::isInstance).map(type::cast);
        }
    }
}
