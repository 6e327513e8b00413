package dev.secondwind.consume;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.broker.Broker;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.NavigableSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ChannelProxy;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ClassUtils;

/** The channel that a container sees. It records deliveries, and sends every ack and nack through the gate. */
final class GatedChannel implements InvocationHandler {

    private final Channel channel;
    private final Attachment attachment;
    private final Broker broker;
    private final boolean transacted;

    /** What a listener fetched with {@code basicGet}. The gate does not know these. */
    private final NavigableSet<Long> fetched = new java.util.concurrent.ConcurrentSkipListSet<>();

    private volatile @Nullable Line line;
    private int prefetch;

    private GatedChannel(Channel channel, Attachment attachment, Broker broker, boolean transacted) {
        this.channel = channel;
        this.attachment = attachment;
        this.broker = broker;
        this.transacted = transacted;
    }

    /** Keeps all of the channel's interfaces, as Spring tells cached and confirming channels by them. */
    static Channel wrap(Channel channel, Attachment attachment, Broker broker, boolean transacted) {
        return (Channel) Proxy.newProxyInstance(
                channel.getClass().getClassLoader(),
                ClassUtils.getAllInterfaces(channel),
                new GatedChannel(channel, attachment, broker, transacted));
    }

    static @Nullable Line lineOf(@Nullable Object channel) {
        return channel instanceof Proxy && Proxy.getInvocationHandler(channel) instanceof GatedChannel gated
                ? gated.line
                : null;
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        Line current = line;
        switch (method.getName()) {
            case "equals" -> {
                return proxy == args[0];
            }
            case "basicAck", "basicNack", "basicReject" -> {
                if (current != null) {
                    settle(current, method.getName(), args);
                    return null;
                }
            }
            // A container looks for its queue this way before it consumes, also after the queue was deleted.
            case "queueDeclarePassive" -> broker.topology().repair((String) args[0]);
            case "basicQos" -> prefetch = (int) args[args.length == 3 ? 1 : 0];
            case "basicConsume" -> intercept(args);
            case "txCommit", "basicRecover" -> ifConsuming(consuming -> consuming.gate.flush(true));
            case "close", "abort" -> ifConsuming(Line::drain);
            default -> {}
        }
        Object result = AopUtils.invokeJoinpointUsingReflection(channel, method, args);
        switch (method.getName()) {
            case "txRollback" -> ifConsuming(consuming -> consuming.gate.rolledBack());
            case "txCommit" -> ifConsuming(consuming -> consuming.blamed = false);
            case "basicRecover" -> ifConsuming(consuming -> consuming.gate.forget());
            case "basicGet" -> {
                if (result instanceof GetResponse response && !(boolean) args[1]) {
                    fetched.add(response.getEnvelope().getDeliveryTag());
                }
            }
            default -> {}
        }
        return result;
    }

    private void ifConsuming(Consumer<Line> action) {
        Line current = line;
        if (current != null) {
            action.accept(current);
        }
    }

    private void settle(Line current, String method, Object[] args) throws IOException {
        long tag = (long) args[0];
        boolean ack = method.equals("basicAck");
        boolean multiple = !method.equals("basicReject") && (boolean) args[1];
        boolean requeue = !ack && (boolean) args[args.length - 1];
        if (!fetched.isEmpty()) {
            for (long own : fetched.subSet(multiple ? 0 : tag, true, tag, true)) {
                fetched.remove(own);
                if (ack) {
                    current.channel.basicAck(own, false);
                } else {
                    current.channel.basicReject(own, requeue);
                }
            }
        }
        if (ack) {
            current.ack(tag, multiple);
        } else {
            current.nack(tag, multiple, requeue);
        }
    }

    private void intercept(Object[] args) throws IOException {
        boolean autoAck = args.length > 2 && Boolean.TRUE.equals(args[1]);
        if (autoAck) {
            return;
        }
        if (!(args[args.length - 1] instanceof com.rabbitmq.client.Consumer consumer)) {
            throw new UnsupportedOperationException(
                    "On a listener's channel, call basicConsume with a Consumer, or open a channel of your own");
        }
        String queue = (String) args[0];
        CoveredQueue covered = attachment.cover(broker, queue);
        Channel real = channel instanceof ChannelProxy cached ? cached.getTargetChannel() : channel;
        Line current = line;
        if (current == null || !current.channel.equals(real)) {
            current = new Line(attachment, broker, real, transacted);
            line = current;
        }
        current.gate.prefetch(prefetch);
        args[args.length - 1] = new Recorder(consumer, current, covered);
    }
}
