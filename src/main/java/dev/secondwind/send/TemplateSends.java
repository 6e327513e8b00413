package dev.secondwind.send;

import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.MessageIds;
import dev.secondwind.publish.DedicatedConnection;
import dev.secondwind.send.SendObserver.Sent;
import java.util.Collection;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Correlation;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessagePostProcessor;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Gives what the application's templates send an id and a birth stamp, and tells the journal. */
public final class TemplateSends implements BeanPostProcessor, SmartInitializingSingleton {

    private final Supplier<ApplicationInstance> instance;
    private final Supplier<SendObserver> observer;
    private final Collection<RabbitTemplate> early = new ConcurrentLinkedQueue<>();
    private volatile boolean started;

    /** Both are asked at each send, as a post-processor is made before ordinary beans may be. */
    public TemplateSends(Supplier<ApplicationInstance> instance, Supplier<SendObserver> observer) {
        this.instance = instance;
        this.observer = observer;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof RabbitTemplate template) {
            attach(template);
            if (!started) {
                early.add(template);
            }
        }
        return bean;
    }

    /** Another bean may have replaced a template's post-processors since. */
    @Override
    public void afterSingletonsInstantiated() {
        started = true;
        early.forEach(this::attach);
        early.clear();
    }

    public void attach(RabbitTemplate template) {
        Collection<MessagePostProcessor> present = template.getBeforePublishPostProcessors();
        if (present == null || present.stream().noneMatch(Recorder.class::isInstance)) {
            template.addBeforePublishPostProcessors(new Recorder(template));
        }
    }

    final class Recorder implements MessagePostProcessor {
        private final RabbitTemplate template;

        private Recorder(RabbitTemplate template) {
            this.template = template;
        }

        /** Templates call the other form. */
        @Override
        public Message postProcessMessage(Message message) {
            return message;
        }

        @Override
        public Message postProcessMessage(
                Message message, @Nullable Correlation correlation, String exchange, String routingKey) {
            MessageProperties properties = message.getMessageProperties();
            BirthStamp birth = BirthStamp.now(instance.get());
            String id = properties.getMessageId();
            if (id == null || id.isEmpty()) {
                id = MessageIds.at(birth.at());
                properties.setMessageId(id);
            }
            birth.stamp(properties);
            observer.get()
                    .handedOver(new Sent(
                            DedicatedConnection.target(template.getConnectionFactory()),
                            id,
                            exchange,
                            routingKey,
                            BirthStamp.businessKey(properties.getHeaders()),
                            birth));
            return message;
        }
    }
}
