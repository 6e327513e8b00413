package dev.secondwind.autoconfigure;

import dev.secondwind.cloudstream.Bindings;
import dev.secondwind.cloudstream.UnconvertedInBatch;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.container.ListenerContainers;
import dev.secondwind.topology.AppDeclarations;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;

@AutoConfiguration(after = SecondWindAutoConfiguration.class)
@Conditional(OnEnabled.class)
@ConditionalOnClass(RabbitMessageChannelBinder.class)
class CloudStreamAutoConfiguration {

    @Bean
    Bindings secondWindBindings(
            ApplicationContext context, ListenerContainers containers, AppDeclarations app, ConsumerCatalog catalog) {
        return new Bindings(context, containers, app, catalog);
    }

    @Bean
    UnconvertedInBatch secondWindUnconvertedInBatch() {
        return new UnconvertedInBatch();
    }
}
