package dev.secondwind.consume;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ChannelProxy;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ClassUtils;

/** The channel that a container sees. It records deliveries, and sends every ack and nack through the gate. */
final class GatedChannel implements InvocationHandler {

    private static final int CONTAINERS_CONSUME_ARGUMENTS = 7;

    private final Channel channel;
    private final Attachment attachment;
    private final Broker broker;
    private final boolean transacted;
    private final Map<String, Valve> valves = new ConcurrentHashMap<>();

    private volatile @Nullable Line line;
    private int prefetch;

    /** Whether a listener fetches messages of its own on this channel, whose tags the gate does not know. */
    private volatile boolean shared;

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
            case "basicConsume" -> {
                if (args.length == CONTAINERS_CONSUME_ARGUMENTS
                        && Boolean.FALSE.equals(args[1])
                        && args[6] instanceof com.rabbitmq.client.Consumer consumer
                        && Call.current() == null
                        // A mock channel has no connection, and nothing to gate.
                        && channel.getConnection() != null) {
                    return consume(args, consumer);
                }
                shared = true;
            }
            case "basicCancel" -> {
                Valve valve = valves.remove(args[0]);
                if (valve != null) {
                    valve.close();
                    return null;
                }
            }
            case "basicGet" -> shared = true;
            // A container looks for its queue this way before it consumes, also after the queue was deleted.
            case "queueDeclarePassive" -> broker.topology().repair((String) args[0]);
            case "basicQos" -> prefetch = (int) args[args.length == 3 ? 1 : 0];
            case "txCommit", "basicRecover" -> ifConsuming(consuming -> consuming.gate.flush(true));
            case "close", "abort" -> ifConsuming(Line::drain);
            default -> {}
        }
        Object result = AopUtils.invokeJoinpointUsingReflection(channel, method, args);
        switch (method.getName()) {
            case "txRollback" -> ifConsuming(consuming -> consuming.gate.rolledBack());
            case "txCommit" -> ifConsuming(Line::committed);
            case "basicRecover" -> ifConsuming(consuming -> consuming.gate.forget());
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
        if (shared && current.isForeign(tag)) {
            if (ack) {
                current.channel.basicAck(tag, false);
            } else {
                current.channel.basicReject(tag, requeue);
            }
        } else if (ack) {
            current.ack(tag, multiple);
        } else {
            current.nack(tag, multiple, requeue);
        }
    }

    @SuppressWarnings("unchecked")
    private String consume(Object[] args, com.rabbitmq.client.Consumer consumer) throws IOException {
        String queue = (String) args[0];
        CoveredQueue covered = attachment.cover(broker, queue);
        Channel real = channel instanceof ChannelProxy cached ? cached.getTargetChannel() : channel;
        Line current = line;
        if (current == null || !current.channel.equals(real)) {
            current = new Line(attachment, broker, real, transacted);
            line = current;
        }
        current.gate.prefetch(prefetch);
        Valve.Request request = new Valve.Request(
                queue,
                requireNonNullElse((String) args[2], ""),
                (boolean) args[3],
                (boolean) args[4],
                (Map<String, Object>) args[5],
                consumer);
        Valve valve = new Valve(current, covered, request, prefetch);
        String tag = valve.open();
        valves.put(tag, valve);
        return tag;
    }
}
