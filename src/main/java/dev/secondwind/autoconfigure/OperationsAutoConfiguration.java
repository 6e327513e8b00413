package dev.secondwind.autoconfigure;

import dev.secondwind.actuate.ConsoleEndpoint;
import dev.secondwind.actuate.DeadLettersEndpoint;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.Catalog;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.control.Buses;
import dev.secondwind.control.Canaries;
import dev.secondwind.control.Pauses;
import dev.secondwind.envelope.Instance;
import dev.secondwind.journal.OperatorEvents;
import dev.secondwind.operations.Operations;
import dev.secondwind.operations.Targets;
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
    Buses secondWindBuses() {
        return new Buses();
    }

    @Bean
    Pauses secondWindPauses(Buses buses, Catalog catalog, OperationSettings settings) {
        return new Pauses(buses, catalog.declares(), settings.pausable());
    }

    @Bean
    Canaries secondWindCanaries(Buses buses) {
        return new Canaries(buses);
    }

    @Bean
    Targets secondWindTargets(Catalog catalog, OperationSettings settings, Brokers brokers, BeanFactory beans) {
        return new Targets(
                catalog,
                settings,
                name -> brokers.of(
                        name == null
                                ? beans.getBean(ConnectionFactory.class)
                                : beans.getBean(name, ConnectionFactory.class)));
    }

    @Bean
    Operations secondWindOperations(
            Targets targets,
            Buses buses,
            Pauses pauses,
            OperationSettings settings,
            Instance instance,
            ObjectProvider<OperatorEvents> journal) {
        return new Operations(targets, buses, pauses, settings, instance, journal::getIfAvailable);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static class Endpoints {

        @Bean
        @ConditionalOnAvailableEndpoint
        DeadLettersEndpoint secondWindDeadLettersEndpoint(Operations operations) {
            return new DeadLettersEndpoint(operations);
        }

        @Bean
        @ConditionalOnAvailableEndpoint
        ConsoleEndpoint secondWindConsoleEndpoint() {
            return new ConsoleEndpoint();
        }
    }
}
