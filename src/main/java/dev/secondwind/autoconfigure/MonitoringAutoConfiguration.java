package dev.secondwind.autoconfigure;

import dev.secondwind.alert.Evictions;
import dev.secondwind.alert.webhook.Webhook;
import dev.secondwind.broker.Brokers;
import dev.secondwind.config.WebhookProperties;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.metrics.ConsumerMeters;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.StringUtils;

@AutoConfiguration(
        after = SecondWindAutoConfiguration.class,
        afterName = "org.springframework.boot.micrometer.metrics.autoconfigure.CompositeMeterRegistryAutoConfiguration")
@Conditional(OnEnabled.class)
class MonitoringAutoConfiguration {

    @Bean
    @Conditional(OnWebhookUrl.class)
    Webhook secondWindWebhook(Environment environment, ApplicationInstance instance) {
        return new Webhook(
                Binder.get(environment).bindOrCreate("secondwind.webhook", WebhookProperties.class), instance);
    }

    /** An empty URL is none, so that {@code ${ALERT_URL:}} works. */
    static final class OnWebhookUrl implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return StringUtils.hasText(context.getEnvironment().getProperty("secondwind.webhook.url"));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static class MetersConfiguration {

        @Bean
        @ConditionalOnBean(MeterRegistry.class)
        ConsumerMeters secondWindMeters(MeterRegistry registry, Brokers brokers, Evictions evictions) {
            return new ConsumerMeters(registry, brokers, evictions);
        }
    }
}
