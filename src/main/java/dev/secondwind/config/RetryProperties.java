package dev.secondwind.config;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What can be set both as a default and for one consumer. Null means not set here. */
public class RetryProperties {

    /** Whether failures are retried and parked. When false, they are left to Spring. */
    private @Nullable Boolean enabled;

    /** Wait before each retry, each with a unit, or "none". */
    private @Nullable List<String> delays;

    /** Whether to retry in place, so that no later message overtakes. On by default for exclusive and single active consumers. */
    private @Nullable Boolean ordered;

    /** Type of a group's queue, "quorum" or "classic". When set, an existing queue has to match. */
    private @Nullable String queueType;

    /** Name of each delay queue. */
    private @Nullable String delayQueue;

    /** Exchange through which copies reach the delay queues, instead of the default exchange. */
    private @Nullable String delayExchange;

    /** Routing key of each delay queue on the delay exchange. Defaults to the delay queue's name. */
    private @Nullable String delayRoutingKey;

    /** Exchange through which a retry returns to its queue, instead of the default exchange. */
    private @Nullable String returnExchange;

    /** Routing key with which a retry returns. It must match no other queue. */
    private @Nullable String returnRoutingKey;

    /** Name of the dead-letter queue. */
    private @Nullable String deadLetterQueue;

    /** Routing key of the dead-letter queue on the delay exchange. When unset, dead letters use the default exchange. */
    private @Nullable String deadLetterRoutingKey;

    /** Where the journal finds a message's business key: a header's name, or a JSON pointer such as /order/number. */
    private @Nullable String businessKey;

    public @Nullable Boolean getEnabled() {
        return enabled;
    }

    public void setEnabled(@Nullable Boolean enabled) {
        this.enabled = enabled;
    }

    public @Nullable List<String> getDelays() {
        return delays;
    }

    public void setDelays(@Nullable List<String> delays) {
        this.delays = delays;
    }

    public @Nullable Boolean getOrdered() {
        return ordered;
    }

    public void setOrdered(@Nullable Boolean ordered) {
        this.ordered = ordered;
    }

    public @Nullable String getQueueType() {
        return queueType;
    }

    public void setQueueType(@Nullable String queueType) {
        this.queueType = queueType;
    }

    public @Nullable String getDelayQueue() {
        return delayQueue;
    }

    public void setDelayQueue(@Nullable String delayQueue) {
        this.delayQueue = delayQueue;
    }

    public @Nullable String getDelayExchange() {
        return delayExchange;
    }

    public void setDelayExchange(@Nullable String delayExchange) {
        this.delayExchange = delayExchange;
    }

    public @Nullable String getDelayRoutingKey() {
        return delayRoutingKey;
    }

    public void setDelayRoutingKey(@Nullable String delayRoutingKey) {
        this.delayRoutingKey = delayRoutingKey;
    }

    public @Nullable String getReturnExchange() {
        return returnExchange;
    }

    public void setReturnExchange(@Nullable String returnExchange) {
        this.returnExchange = returnExchange;
    }

    public @Nullable String getReturnRoutingKey() {
        return returnRoutingKey;
    }

    public void setReturnRoutingKey(@Nullable String returnRoutingKey) {
        this.returnRoutingKey = returnRoutingKey;
    }

    public @Nullable String getDeadLetterQueue() {
        return deadLetterQueue;
    }

    public void setDeadLetterQueue(@Nullable String deadLetterQueue) {
        this.deadLetterQueue = deadLetterQueue;
    }

    public @Nullable String getDeadLetterRoutingKey() {
        return deadLetterRoutingKey;
    }

    public void setDeadLetterRoutingKey(@Nullable String deadLetterRoutingKey) {
        this.deadLetterRoutingKey = deadLetterRoutingKey;
    }

    public @Nullable String getBusinessKey() {
        return businessKey;
    }

    public void setBusinessKey(@Nullable String businessKey) {
        this.businessKey = businessKey;
    }
}
