package dev.secondwind.flow;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the container passed to {@code basicConsume}, and before that to {@code basicQos}. */
public record ConsumeRequest(
        String queue,
        String tag,
        boolean noLocal,
        boolean exclusive,
        @Nullable Map<String, Object> arguments,
        com.rabbitmq.client.Consumer consumer,
        int prefetch) {}
