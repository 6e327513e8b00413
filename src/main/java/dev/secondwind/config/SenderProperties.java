package dev.secondwind.config;

/** Everything under {@code secondwind.sender}. */
public class SenderProperties {

    /** How often a blocking send is repeated after a transport failure, a nack or a timeout. */
    private int retries = 2;

    /** The same for an async send. A repeated message arrives after later ones. */
    private int asyncRetries = 0;

    /** How long one try waits for its confirm, with a unit. */
    private String timeout = "5s";

    /** How many async sends may be unconfirmed at once. A further one waits for room, up to the timeout. */
    private int maxInFlight = 1000;

    public int getRetries() {
        return retries;
    }

    public void setRetries(int retries) {
        this.retries = retries;
    }

    public int getAsyncRetries() {
        return asyncRetries;
    }

    public void setAsyncRetries(int asyncRetries) {
        this.asyncRetries = asyncRetries;
    }

    public String getTimeout() {
        return timeout;
    }

    public void setTimeout(String timeout) {
        this.timeout = timeout;
    }

    public int getMaxInFlight() {
        return maxInFlight;
    }

    public void setMaxInFlight(int maxInFlight) {
        this.maxInFlight = maxInFlight;
    }
}
