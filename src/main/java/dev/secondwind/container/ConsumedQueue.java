package dev.secondwind.container;

import dev.secondwind.flow.OneActiveConsumer;
import dev.secondwind.ordering.KeyedQueue;
import dev.secondwind.queue.CoveredQueue;
import org.jspecify.annotations.Nullable;

/**
 * A covered queue with what keeps its order, which all of the container's channels share.
 *
 * @param keyed null unless it is {@code ordered-by}
 * @param oneActive null unless it is {@code ordered} with no single active consumer of its own
 */
record ConsumedQueue(
        CoveredQueue queue,
        @Nullable KeyedQueue keyed,
        @Nullable OneActiveConsumer oneActive) {}
