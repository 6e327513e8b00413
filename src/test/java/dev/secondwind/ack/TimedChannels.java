package dev.secondwind.ack;

import com.rabbitmq.client.Channel;
import dev.secondwind.broker.Broker;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;

/** Channels whose gate runs on a test's own timer and clock. */
public final class TimedChannels {

    private TimedChannels() {}

    public static ConsumerChannel of(
            ContainerState container,
            Broker broker,
            Channel channel,
            boolean transacted,
            BiConsumer<Long, Runnable> timer,
            LongSupplier clock) {
        return new ConsumerChannel(
                container, broker, channel, transacted, new AckGate<>(channel, transacted, timer::accept, clock));
    }
}
