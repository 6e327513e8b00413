package dev.secondwind.container;

import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.Channel;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.broker.Broker;
import dev.secondwind.flow.ChannelConsumers;
import dev.secondwind.flow.ConsumeRequest;
import dev.secondwind.flow.PausableConsumer;
import dev.secondwind.listener.ListenerCall;
import dev.secondwind.ordering.KeyedConsumer;
import dev.secondwind.ordering.KeyedQueue;
import dev.secondwind.retry.ChannelRetries;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ChannelProxy;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ClassUtils;

/** The channel that a container sees. It records deliveries, and sends every ack and nack through the gate. */
final class GatedChannel implements InvocationHandler {

    private static final int CONTAINERS_CONSUME_ARGUMENTS = 7;

    /** What belongs to one real channel. A cached channel that reopens gets a new one. */
    record Consuming(ChannelRetries retries, ChannelConsumers consumers) {}

    private interface Cancellable {
        void cancel() throws IOException;
    }

    private final Channel channel;
    private final AttachedContainer container;
    private final Broker broker;
    private final boolean transacted;
    private final Map<String, Cancellable> consumers = new ConcurrentHashMap<>();

    private volatile @Nullable Consuming consuming;
    private volatile @Nullable KeyedConsumer keyedConsumer;
    private int prefetch;

    /** Whether a listener fetches messages of its own on this channel, whose tags the gate does not know. */
    private volatile boolean shared;

    private GatedChannel(Channel channel, AttachedContainer container, Broker broker, boolean transacted) {
        this.channel = channel;
        this.container = container;
        this.broker = broker;
        this.transacted = transacted;
    }

    /** Keeps all of the channel's interfaces, as Spring tells cached and confirming channels by them. */
    static Channel wrap(Channel channel, AttachedContainer container, Broker broker, boolean transacted) {
        return (Channel) Proxy.newProxyInstance(
                channel.getClass().getClassLoader(),
                ClassUtils.getAllInterfaces(channel),
                new GatedChannel(channel, container, broker, transacted));
    }

    static @Nullable GatedChannel behind(@Nullable Object channel) {
        return channel instanceof Proxy && Proxy.getInvocationHandler(channel) instanceof GatedChannel gated
                ? gated
                : null;
    }

    /** Null unless the container consumes through the gate on this channel. */
    static @Nullable ChannelRetries retriesOf(@Nullable Object channel) {
        GatedChannel gated = behind(channel);
        Consuming current = gated == null ? null : gated.consuming;
        return current == null ? null : current.retries();
    }

    AttachedContainer container() {
        return container;
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        Consuming current = consuming;
        switch (method.getName()) {
            case "equals" -> {
                return proxy == args[0];
            }
            case "basicAck", "basicNack", "basicReject" -> {
                if (current != null) {
                    settle(current.retries(), method.getName(), args);
                    return null;
                }
            }
            case "basicConsume" -> {
                if (isTheContainersSubscription(args)) {
                    return consume(args);
                }
                shared = true;
            }
            case "basicCancel" -> {
                container.queues().releaseUnwanted();
                Cancellable consumer = consumers.remove(args[0]);
                if (consumer != null) {
                    consumer.cancel();
                    return null;
                }
            }
            case "basicGet" -> shared = true;
            // A container looks for its queue this way before it consumes, also after the queue was deleted.
            case "queueDeclarePassive" -> broker.topology().repairBeforeConsuming((String) args[0]);
            case "basicQos" -> {
                int place = args.length == 3 ? 1 : 0;
                prefetch = (int) args[place];
                args[place] = container.prefetch().real(prefetch);
            }
            case "basicPublish" -> ifConsuming(retries -> retries.requeuer().requireTransaction());
            case "txCommit" -> ifConsuming(retries -> retries.acks().beforeCommit());
            // A transacted container does this just before it closes the channel.
            case "basicRecover" ->
                ifConsuming(
                        container.state().isActive()
                                ? retries -> retries.channel().gate().flush(true)
                                : retries -> retries.requeuer().drain());
            case "close", "abort" -> beforeClose();
            default -> {}
        }
        Object result = AopUtils.invokeJoinpointUsingReflection(channel, method, args);
        switch (method.getName()) {
            case "txRollback" -> ifConsuming(retries -> retries.channel().rolledBack());
            case "txCommit" -> ifConsuming(retries -> retries.acks().committed());
            case "basicRecover" ->
                ifConsuming(retries -> retries.channel().gate().forget());
            default -> {}
        }
        return result;
    }

    private void beforeClose() {
        KeyedConsumer keyed = keyedConsumer;
        if (keyed != null) {
            keyed.awaitAsyncCall();
        }
        ifConsuming(retries -> retries.requeuer().drain());
    }

    private void ifConsuming(Consumer<ChannelRetries> action) {
        Consuming current = consuming;
        if (current != null) {
            action.accept(current.retries());
        }
    }

    private void settle(ChannelRetries retries, String method, Object[] args) throws IOException {
        long tag = (long) args[0];
        boolean ack = method.equals("basicAck");
        boolean multiple = !method.equals("basicReject") && (boolean) args[1];
        boolean requeue = !ack && (boolean) args[args.length - 1];
        if (shared && retries.channel().isForeign(tag)) {
            if (ack) {
                retries.channel().raw().basicAck(tag, false);
            } else {
                retries.channel().raw().basicReject(tag, requeue);
            }
        } else if (ack) {
            retries.acks().ack(tag, multiple);
        } else {
            retries.acks().nack(tag, multiple, requeue);
        }
    }

    private boolean isTheContainersSubscription(Object[] args) {
        if (ListenerCall.current() != null) {
            return false;
        }
        if (channel.getConnection() == null) {
            container.gateCheck().mockChannel();
            return false;
        }
        boolean known = args.length == CONTAINERS_CONSUME_ARGUMENTS
                && Boolean.FALSE.equals(args[1])
                && args[6] instanceof com.rabbitmq.client.Consumer;
        if (!known && consuming == null) {
            container.gateCheck().subscribesUngated((String) args[0]);
        }
        return known;
    }

    @SuppressWarnings("unchecked")
    private String consume(Object[] args) throws IOException {
        String queue = (String) args[0];
        ConsumedQueue covered = container.cover(broker, queue);
        Channel real = channel instanceof ChannelProxy cached ? cached.getTargetChannel() : channel;
        ConsumeRequest request = new ConsumeRequest(
                queue,
                requireNonNullElse((String) args[2], ""),
                (boolean) args[3],
                (boolean) args[4],
                (Map<String, Object>) args[5],
                (com.rabbitmq.client.Consumer) args[6],
                prefetch);
        KeyedQueue keyed = covered == null ? null : covered.keyed();
        if (keyed != null) {
            KeyedConsumer consumer = keyed.newConsumer(
                    request, container.description().container() instanceof DirectMessageListenerContainer);
            Consuming own = begin(new ConsumerChannel(container.state(), broker, real, transacted, consumer));
            String tag = consumer.open(own.retries().channel());
            consumers.put(tag, consumer::close);
            keyedConsumer = consumer;
            return tag;
        }
        Consuming current = consuming;
        if (current == null || !current.retries().channel().raw().equals(real)) {
            current = begin(new ConsumerChannel(container.state(), broker, real, transacted));
        }
        PausableConsumer consumer = new PausableConsumer(
                current.retries(),
                current.consumers(),
                covered == null ? null : covered.queue(),
                covered == null ? null : covered.oneActive(),
                request);
        consumer.open();
        consumers.put(consumer.tag(), consumer::close);
        return consumer.tag();
    }

    private Consuming begin(ConsumerChannel gated) {
        Consuming begun = new Consuming(container.retriesOn(gated), new ChannelConsumers(gated, container.prefetch()));
        consuming = begun;
        return begun;
    }
}
