package dev.secondwind.container;

import static org.mockito.Mockito.mock;

import com.rabbitmq.client.Channel;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.flow.ChannelConsumers;
import dev.secondwind.retry.ChannelRetries;
import java.lang.reflect.Proxy;
import org.springframework.test.util.ReflectionTestUtils;

/** Gated channels that consume without a container. */
public final class GatedChannels {

    private GatedChannels() {}

    public static Channel consuming(ChannelRetries retries) {
        ConsumerChannel channel = retries.channel();
        Channel gated = GatedChannel.wrap(
                channel.raw(), mock(AttachedContainer.class), channel.broker(), channel.isTransacted());
        ReflectionTestUtils.setField(
                Proxy.getInvocationHandler(gated),
                "consuming",
                new GatedChannel.Consuming(retries, mock(ChannelConsumers.class)));
        return gated;
    }
}
