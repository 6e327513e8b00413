package dev.secondwind.config;

import dev.secondwind.topology.Layout;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/** What can be set both as a default and for one consumer. Null means not set here. */
public class RetryProperties {

    /** Whether failures are retried and parked. When false, they are left to Spring. */
    private @Nullable Boolean enabled;

    /** Wait before each retry, each with a unit; or "none", or "rocketmq". */
    private @Nullable List<String> delays;

    /** Delays that grow by a factor, instead of a list. */
    @NestedConfigurationProperty
    private @Nullable ExponentialProperties exponential;

    /** For tests: the longest that any wait between attempts lasts, with a unit. */
    private @Nullable String shortenDelaysTo;

    /** Exception classes that are retried even where they would be parked at once. */
    private @Nullable List<String> retryOn;

    /** Exception classes that are parked at once. */
    private @Nullable List<String> deadLetterOn;

    /** Other schedules for some exception classes. */
    private @Nullable List<ExceptionDelaysProperties> delaysOn;

    @NestedConfigurationProperty
    private final InProcessProperties inProcess = new InProcessProperties();

    /** Age at which a message is parked as expired instead of being handled, or "none". */
    private @Nullable String maxAge;

    /** Time after which a call is interrupted and counts as failed, or "none". */
    private @Nullable String timeout;

    @NestedConfigurationProperty
    private final BreakerProperties breaker = new BreakerProperties();

    /** Where retries wait. */
    private Layout.@Nullable Strategy delayStrategy;

    /** Exchange through which dead letters reach their queue. Defaults to the delay exchange where a routing key is set. */
    private @Nullable String deadLetterExchange;

    /** Age at which dead letters are deleted, or "none". */
    private @Nullable String deadLetterRetention;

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

    /** Routing key of the dead-letter queue on the dead-letter exchange. Defaults to that queue's name. */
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

    public Layout.@Nullable Strategy getDelayStrategy() {
        return delayStrategy;
    }

    public void setDelayStrategy(Layout.@Nullable Strategy delayStrategy) {
        this.delayStrategy = delayStrategy;
    }

    public @Nullable ExponentialProperties getExponential() {
        return exponential;
    }

    public void setExponential(@Nullable ExponentialProperties exponential) {
        this.exponential = exponential;
    }

    public @Nullable List<String> getRetryOn() {
        return retryOn;
    }

    public void setRetryOn(@Nullable List<String> retryOn) {
        this.retryOn = retryOn;
    }

    public @Nullable List<String> getDeadLetterOn() {
        return deadLetterOn;
    }

    public void setDeadLetterOn(@Nullable List<String> deadLetterOn) {
        this.deadLetterOn = deadLetterOn;
    }

    public @Nullable List<ExceptionDelaysProperties> getDelaysOn() {
        return delaysOn;
    }

    public void setDelaysOn(@Nullable List<ExceptionDelaysProperties> delaysOn) {
        this.delaysOn = delaysOn;
    }

    public InProcessProperties getInProcess() {
        return inProcess;
    }

    public @Nullable String getMaxAge() {
        return maxAge;
    }

    public void setMaxAge(@Nullable String maxAge) {
        this.maxAge = maxAge;
    }

    public @Nullable String getTimeout() {
        return timeout;
    }

    public void setTimeout(@Nullable String timeout) {
        this.timeout = timeout;
    }

    public BreakerProperties getBreaker() {
        return breaker;
    }

    public @Nullable String getDeadLetterExchange() {
        return deadLetterExchange;
    }

    public void setDeadLetterExchange(@Nullable String deadLetterExchange) {
        this.deadLetterExchange = deadLetterExchange;
    }

    public @Nullable String getDeadLetterRetention() {
        return deadLetterRetention;
    }

    public void setDeadLetterRetention(@Nullable String deadLetterRetention) {
        this.deadLetterRetention = deadLetterRetention;
    }

    public @Nullable String getShortenDelaysTo() {
        return shortenDelaysTo;
    }

    public void setShortenDelaysTo(@Nullable String shortenDelaysTo) {
        this.shortenDelaysTo = shortenDelaysTo;
    }
}
