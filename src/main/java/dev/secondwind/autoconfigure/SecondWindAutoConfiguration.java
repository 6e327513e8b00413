package dev.secondwind.autoconfigure;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.actuate.CopiesHealthIndicator;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.Catalog;
import dev.secondwind.consume.ContainerPostProcessor;
import dev.secondwind.consume.Containers;
import dev.secondwind.consume.Coverage;
import dev.secondwind.deadletter.Alerts;
import dev.secondwind.deadletter.DeferringHandler;
import dev.secondwind.deadletter.LoggingHandler;
import dev.secondwind.deadletter.Retention;
import dev.secondwind.envelope.Instance;
import dev.secondwind.topology.AppDeclarations;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

@AutoConfiguration
@Conditional(OnEnabled.class)
class SecondWindAutoConfiguration {

    @Bean
    static ContainerPostProcessor secondWindContainerPostProcessor(ObjectProvider<Containers> containers) {
        return new ContainerPostProcessor(containers::getObject);
    }

    @Bean
    Catalog secondWindCatalog(Environment environment) {
        return new Catalog(environment);
    }

    @Bean
    AppDeclarations secondWindAppDeclarations(ListableBeanFactory beans) {
        return new AppDeclarations(beans);
    }

    @Bean
    Brokers secondWindBrokers(AppDeclarations app, Catalog catalog) {
        return new Brokers(app, catalog.declares());
    }

    @Bean
    Instance secondWindInstance(Environment environment) {
        return new Instance(environment.getProperty("spring.application.name", "application"), hostName());
    }

    @Bean
    Alerts secondWindAlerts(ListableBeanFactory beans) {
        return new Alerts(() -> {
            Map<String, DeadLetterHandler> byName = beans.getBeansOfType(DeadLetterHandler.class);
            List<DeadLetterHandler> order = beans.getBeanProvider(DeadLetterHandler.class)
                    .orderedStream()
                    .toList();
            Map<String, DeadLetterHandler> handlers = new LinkedHashMap<>();
            byName.entrySet().stream()
                    .sorted(Comparator.comparing(entry -> order.indexOf(entry.getValue())))
                    .forEach(entry -> handlers.put(entry.getKey(), entry.getValue()));
            if (order.stream().allMatch(DeferringHandler.class::isInstance)) {
                handlers.put("log", new LoggingHandler());
            }
            return handlers;
        });
    }

    @Bean
    Retention secondWindRetention() {
        return new Retention();
    }

    @Bean
    Coverage secondWindCoverage(
            Catalog catalog, Brokers brokers, AppDeclarations app, Instance instance, BeanFactory beans) {
        return new Coverage(catalog, brokers, app, instance, beans);
    }

    @Bean
    Containers secondWindContainers(Coverage coverage, ApplicationContext beans) {
        return new Containers(
                beans,
                coverage,
                entry -> entry.connectionFactory() == null
                        ? beans.getBean(ConnectionFactory.class)
                        : beans.getBean(entry.connectionFactory(), ConnectionFactory.class));
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return "unknown";
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    static class HealthConfiguration {

        @Bean
        @ConditionalOnEnabledHealthIndicator("secondwind")
        CopiesHealthIndicator secondwindHealthIndicator(Brokers brokers) {
            return new CopiesHealthIndicator(brokers);
        }
    }
}
