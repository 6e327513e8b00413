package dev.secondwind.autoconfigure;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.actuate.CopiesHealthIndicator;
import dev.secondwind.alert.AlertConsumers;
import dev.secondwind.alert.DeferringHandler;
import dev.secondwind.alert.Evictions;
import dev.secondwind.alert.LoggingHandler;
import dev.secondwind.alert.Retention;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.container.ContainerPostProcessor;
import dev.secondwind.container.ListenerContainers;
import dev.secondwind.container.QueueCoverage;
import dev.secondwind.control.ControlExchanges;
import dev.secondwind.control.KeepAlive;
import dev.secondwind.envelope.ApplicationInstance;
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
    static ContainerPostProcessor secondWindContainerPostProcessor(ObjectProvider<ListenerContainers> containers) {
        return new ContainerPostProcessor(containers::getObject);
    }

    @Bean
    ConsumerCatalog secondWindCatalog(Environment environment) {
        return new ConsumerCatalog(environment);
    }

    @Bean
    AppDeclarations secondWindAppDeclarations(ListableBeanFactory beans) {
        return new AppDeclarations(beans);
    }

    @Bean
    Brokers secondWindBrokers(AppDeclarations app, ConsumerCatalog catalog) {
        return new Brokers(app, catalog.declares());
    }

    @Bean
    ApplicationInstance secondWindInstance(Environment environment) {
        return new ApplicationInstance(environment.getProperty("spring.application.name", "application"), hostName());
    }

    @Bean
    AlertConsumers secondWindAlerts(ListableBeanFactory beans, Evictions evictions) {
        return new AlertConsumers(
                () -> {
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
                },
                evictions);
    }

    @Bean
    Evictions secondWindEvictions(ControlExchanges buses, ConsumerCatalog catalog) {
        return new Evictions(buses, catalog.declares());
    }

    @Bean
    KeepAlive secondWindKeepAlive(Brokers brokers, ControlExchanges buses, ConsumerCatalog catalog) {
        return new KeepAlive(brokers, buses, catalog.declares());
    }

    @Bean
    Retention secondWindRetention() {
        return new Retention();
    }

    @Bean
    QueueCoverage secondWindCoverage(
            ConsumerCatalog catalog,
            Brokers brokers,
            AppDeclarations app,
            ApplicationInstance instance,
            BeanFactory beans) {
        return new QueueCoverage(catalog, brokers, app, instance, beans);
    }

    @Bean
    ListenerContainers secondWindContainers(QueueCoverage coverage, ApplicationContext beans) {
        return new ListenerContainers(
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
        CopiesHealthIndicator secondwindHealthIndicator(Brokers brokers, AlertConsumers alerts) {
            return new CopiesHealthIndicator(brokers, alerts);
        }
    }
}
