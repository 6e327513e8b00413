package dev.secondwind.retry;

import dev.secondwind.ack.ConsumerChannel;

/** Everything that deals with the failures on one channel. Each part uses only those that are made before it. */
public record ChannelRetries(
        ConsumerChannel channel,
        FailureHandler failures,
        Requeuer requeuer,
        InPlaceRetries inPlace,
        DeliveryScreening screening,
        ContainerAcks acks) {

    public static ChannelRetries of(ConsumerChannel channel, RetryContext context) {
        FailureHandler failures = new FailureHandler(channel, context);
        Forwarder forwarder = new Forwarder(channel, failures, context.declares());
        Requeuer requeuer = new Requeuer(channel, failures, forwarder);
        InPlaceRetries inPlace = new InPlaceRetries(channel, failures);
        CrashGuard crashGuard = new CrashGuard(channel, failures, forwarder);
        return new ChannelRetries(
                channel,
                failures,
                requeuer,
                inPlace,
                new DeliveryScreening(channel, failures, forwarder, requeuer, inPlace, crashGuard),
                new ContainerAcks(channel, failures, requeuer, context.callbacks()));
    }
}
