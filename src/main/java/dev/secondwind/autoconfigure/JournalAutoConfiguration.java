package dev.secondwind.autoconfigure;

import dev.secondwind.MessageJournal;
import dev.secondwind.actuate.MessagesEndpoint;
import dev.secondwind.broker.Brokers;
import dev.secondwind.cloudstream.JournaledBindings;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.JournalProperties;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.container.ListenerContainers;
import dev.secondwind.control.Pauses;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.journal.StreamJournal;
import dev.secondwind.journal.query.QueueOverview;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.journal.write.EventRecorder;
import dev.secondwind.journal.write.GroupQueue;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.RabbitDeadLetterOperations;
import dev.secondwind.send.TemplateSends;
import dev.secondwind.topology.AppDeclarations;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.cloud.stream.config.BindingServiceProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.function.SingletonSupplier;

@AutoConfiguration(after = SecondWindAutoConfiguration.class)
@Conditional({OnEnabled.class, JournalAutoConfiguration.OnJournal.class})
class JournalAutoConfiguration {

    @Bean
    StreamJournal secondWindJournal(
            ConnectionFactory factory,
            Environment environment,
            ApplicationInstance instance,
            ConsumerCatalog catalog,
            AppDeclarations app,
            ListenerContainers containers,
            OperationSettings settings,
            Brokers brokers,
            Pauses pauses,
            ObjectProvider<RabbitDeadLetterOperations> operations,
            ObjectProvider<GroupQueue.Finder> finders) {
        return new StreamJournal(
                factory,
                JournalSettings.of(properties(environment)),
                instance,
                environment,
                catalog,
                app,
                home -> finders.stream()
                        .flatMap(finder -> finder.find(home).stream())
                        .toList(),
                new Secrets(settings.secrets()),
                new QueueOverview(
                        () -> operations.getObject().queues(), queue -> pauses.isPaused(brokers.of(factory), queue)),
                containers::mayWaitForBroker);
    }

    @Bean
    EventRecorder secondWindJournalReporter(StreamJournal journal) {
        return journal.recorder();
    }

    @Bean
    static TemplateSends secondWindTemplateSends(
            ObjectProvider<ApplicationInstance> instance, ObjectProvider<EventRecorder> reporter) {
        return new TemplateSends(
                SingletonSupplier.<ApplicationInstance>of(instance::getObject)::obtain,
                SingletonSupplier.<EventRecorder>of(reporter::getObject)::obtain);
    }

    private static JournalProperties properties(Environment environment) {
        return Binder.get(environment).bindOrCreate("secondwind.journal", JournalProperties.class);
    }

    /** Binds the property, so that a typo in its value is an error and not a journal that is silently off. */
    static final class OnJournal implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return Binder.get(context.getEnvironment())
                    .bind("secondwind.journal.enabled", Boolean.class)
                    .orElseGet(() -> false);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RabbitMessageChannelBinder.class)
    static class CloudStreamConfiguration {

        @Bean
        JournaledBindings secondWindJournaledBindings(
                ObjectProvider<BindingServiceProperties> properties,
                Environment environment,
                TemplateSends templates,
                ObjectProvider<EventRecorder> reporter) {
            return new JournaledBindings(properties::getObject, environment, templates, reporter::getObject);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static class EndpointConfiguration {

        @Bean
        @ConditionalOnAvailableEndpoint
        MessagesEndpoint secondWindMessagesEndpoint(MessageJournal journal) {
            return new MessagesEndpoint(journal);
        }
    }
}
