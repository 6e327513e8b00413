package dev.secondwind.container;

import dev.secondwind.internals.Internals;
import dev.secondwind.listener.RetryAdvice;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;

/** What a container's own settings say about whether, and how, its queues can be covered. */
record ContainerDescription(AbstractMessageListenerContainer container, ContainerOptions options) {

    boolean isExclusive() {
        return Internals.EXCLUSIVE.<Boolean>get(container);
    }

    boolean readsStream() {
        return Internals.CONSUMER_ARGUMENTS.<Map<String, Object>>get(container).containsKey("x-stream-offset");
    }

    Stream<Advice> adviceChain() {
        return Stream.of(Internals.ADVICE_CHAIN.<Advice[]>get(container));
    }

    boolean lostOurAdvice() {
        return adviceChain().noneMatch(RetryAdvice.class::isInstance);
    }

    /** Whether nothing of the application's stands between our advice and the listener. */
    boolean hasOnlyOurAdvice() {
        return adviceChain().allMatch(advice -> advice instanceof RetryAdvice || advice instanceof LookupKeyAdvice)
                && container.getClass().getName().startsWith("org.springframework.amqp.");
    }

    /** The container's own description of the queue, if it was given more than a name. */
    @Nullable
    Queue queue(String name) {
        return Internals.QUEUES.<List<Queue>>get(container).stream()
                .filter(queue -> queue.getActualName().equals(name))
                .filter(queue -> !queue.isDurable()
                        || queue.isExclusive()
                        || queue.isAutoDelete()
                        || !queue.getArguments().isEmpty())
                .findFirst()
                .orElse(null);
    }

    /** For the log. */
    static String listenerOf(AbstractMessageListenerContainer container) {
        return "the listener on " + Arrays.toString(container.getQueueNames());
    }
}
