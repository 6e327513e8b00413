package dev.secondwind.listener;

import dev.secondwind.ack.Delivery;
import dev.secondwind.retry.ChannelRetries;
import dev.secondwind.retry.CrashGuard;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.aop.ProxyMethodInvocation;

/** The outermost advice of a container. It finds the deliveries behind the messages, and keeps their failures from the container. */
public final class RetryAdvice implements MethodInterceptor {

    private final ContainerListener listener;
    private final Function<Object, @Nullable ChannelRetries> retriesOf;
    private final java.util.function.Consumer<Message> ungated;

    /**
     * @param retriesOf finds what is behind the container's channel; null if that is not gated
     * @param ungated checks a message that came on such a channel, and throws if the listener must not have it
     */
    public RetryAdvice(
            ContainerListener listener,
            Function<Object, @Nullable ChannelRetries> retriesOf,
            java.util.function.Consumer<Message> ungated) {
        this.listener = listener;
        this.retriesOf = retriesOf;
        this.ungated = ungated;
    }

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        Object data = invocation.getArguments()[1];
        List<?> messages = data instanceof List<?> batch ? batch : Collections.singletonList(data);
        ChannelRetries retries = retriesOf.apply(invocation.getArguments()[0]);
        if (retries == null) {
            for (Object message : messages) {
                ungated.accept((Message) message);
                UnreadableMessages.rethrowAsItWas((Message) message);
            }
            return invocation.proceed();
        }
        List<DeliveredMessage> admitted = new ArrayList<>(messages.size());
        Delivery last = null;
        for (Object each : messages) {
            Message message = (Message) each;
            last = retries.channel().forListener(message.getMessageProperties().getDeliveryTag());
            if (last != null && (!last.isCovered() || retries.screening().admits(last))) {
                admitted.add(new DeliveredMessage(message, last));
            }
        }
        long start = System.nanoTime();
        try {
            if (!admitted.isEmpty()) {
                ListenerCall call = new ListenerCall((ProxyMethodInvocation) invocation, listener, retries);
                new Attempts(listener, retries, call).run(admitted);
            }
        } finally {
            admitted.forEach(message -> CrashGuard.survived(message.delivery()));
            if (last != null && last.isCovered()) {
                last.arrival().source().turnEnded(last, System.nanoTime() - start);
            }
        }
        return null;
    }
}
