package dev.secondwind.autoconfigure;

import dev.secondwind.MessageSender;
import dev.secondwind.config.SenderProperties;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.send.ConfirmingSender;
import dev.secondwind.send.MessageComposer;
import dev.secondwind.send.SendObserver;
import dev.secondwind.send.SenderSettings;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.support.converter.MessageConverter;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.env.Environment;

@AutoConfiguration(after = SecondWindAutoConfiguration.class)
@Conditional(OnEnabled.class)
class SenderAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean(MessageSender.class)
    ConfirmingSender secondWindMessageSender(
            Environment environment,
            ApplicationInstance instance,
            ObjectProvider<SendObserver> journal,
            BeanFactory beans) {
        return new ConfirmingSender(
                SenderSettings.of(Binder.get(environment).bindOrCreate("secondwind.sender", SenderProperties.class)),
                () -> new MessageComposer(
                        beans.getBeanProvider(RabbitTemplate.class).getIfUnique(() -> plainTemplate(beans)),
                        beans.getBeanProvider(ObservationRegistry.class).getIfUnique(() -> ObservationRegistry.NOOP)),
                instance,
                journal.getIfAvailable());
    }

    private static RabbitTemplate plainTemplate(BeanFactory beans) {
        RabbitTemplate template = new RabbitTemplate(beans.getBean(ConnectionFactory.class));
        beans.getBeanProvider(MessageConverter.class).ifUnique(template::setMessageConverter);
        return template;
    }
}
