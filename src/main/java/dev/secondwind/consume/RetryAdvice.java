package dev.secondwind.consume;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.aop.ProxyMethodInvocation;

/** The outermost advice of a container. It finds the deliveries behind the messages, and keeps their failures from the container. */
final class RetryAdvice implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        Object data = invocation.getArguments()[1];
        List<?> messages = data instanceof List<?> batch ? batch : Collections.singletonList(data);
        Line line = GatedChannel.lineOf(invocation.getArguments()[0]);
        if (line == null) {
            for (Object message : messages) {
                Guards.rethrowAsItWas((Message) message);
            }
            return invocation.proceed();
        }
        List<Part> parts = new ArrayList<>(messages.size());
        for (Object each : messages) {
            Message message = (Message) each;
            Delivery delivery = line.find(message.getMessageProperties().getDeliveryTag());
            if (delivery != null && (delivery.queue == null || Screening.admits(delivery))) {
                parts.add(new Part(message, delivery));
            }
        }
        if (!parts.isEmpty()) {
            new Attempts(line, new Call((ProxyMethodInvocation) invocation, line, data instanceof List)).run(parts);
        }
        return null;
    }
}
