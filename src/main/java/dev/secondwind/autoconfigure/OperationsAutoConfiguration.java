package dev.secondwind.autoconfigure;

import dev.secondwind.actuate.ConsoleEndpoint;
import dev.secondwind.actuate.DeadLettersEndpoint;
import dev.secondwind.alert.Evictions;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.CanaryReporter;
import dev.secondwind.control.ControlExchanges;
import dev.secondwind.control.Pauses;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.journal.write.OperatorEvents;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.RabbitDeadLetterOperations;
import dev.secondwind.operations.keys.HeldKeyChecks;
import dev.secondwind.operations.keys.KeyExchange;
import dev.secondwind.operations.keys.KeyOperations;
import dev.secondwind.operations.queues.FormerRoutes;
import dev.secondwind.operations.queues.QueueWarnings;
import dev.secondwind.operations.queues.TargetQueues;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

@AutoConfiguration
@Conditional(OnEnabled.class)
class OperationsAutoConfiguration {

    @Bean
    OperationSettings secondWindOperationSettings(Environment environment) {
        return OperationSettings.of(environment);
    }

    @Bean
    ControlExchanges secondWindBuses() {
        return new ControlExchanges();
    }

    @Bean
    Pauses secondWindPauses(ControlExchanges buses, ConsumerCatalog catalog, OperationSettings settings) {
        return new Pauses(buses, catalog.declares(), settings.pausable());
    }

    @Bean
    CanaryReporter secondWindCanaries(ControlExchanges buses) {
        return new CanaryReporter(buses);
    }

    @Bean
    KeyExchange secondWindKeyExchange(ControlExchanges buses, ConsumerCatalog catalog, OperationSettings settings) {
        return new KeyExchange(buses, settings.secrets(), catalog.declares());
    }

    @Bean
    HeldKeyChecks secondWindHeldKeyChecks(
            ObjectProvider<RabbitDeadLetterOperations> operations, OperationSettings settings) {
        return new HeldKeyChecks(queue -> operations.getObject().deadLettersOf(queue), new Secrets(settings.secrets()));
    }

    @Bean
    TargetQueues secondWindTargets(
            ConsumerCatalog catalog, OperationSettings settings, Brokers brokers, BeanFactory beans) {
        return new TargetQueues(
                catalog,
                settings,
                name -> brokers.of(
                        name == null
                                ? beans.getBean(ConnectionFactory.class)
                                : beans.getBean(name, ConnectionFactory.class)));
    }

    @Bean
    FormerRoutes secondWindFormerRoutes(ConsumerCatalog catalog) {
        return new FormerRoutes(catalog);
    }

    @Bean
    RabbitDeadLetterOperations secondWindOperations(
            TargetQueues targets,
            ControlExchanges buses,
            Pauses pauses,
            Evictions evictions,
            FormerRoutes formerRoutes,
            KeyExchange keys,
            OperationSettings settings,
            ApplicationInstance instance,
            ObjectProvider<OperatorEvents> journal) {
        return new RabbitDeadLetterOperations(
                targets,
                buses,
                pauses,
                new QueueWarnings(targets, evictions, formerRoutes),
                new KeyOperations(keys),
                settings,
                instance,
                journal::getIfAvailable);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static class Endpoints {

        @Bean
        @ConditionalOnAvailableEndpoint
        DeadLettersEndpoint secondWindDeadLettersEndpoint(RabbitDeadLetterOperations operations) {
            return new DeadLettersEndpoint(operations);
        }

        @Bean
        @ConditionalOnAvailableEndpoint
        ConsoleEndpoint secondWindConsoleEndpoint() {
            return new ConsoleEndpoint();
        }
    }
}
