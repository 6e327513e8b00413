package dev.secondwind.config;

import java.util.ArrayList;
import java.util.List;

/** Everything under {@code secondwind.dead-letters}, as typed. */
public class DeadLettersProperties {

    /** Queues that this application does not consume and may operate on, each as QUEUE or QUEUE=DEAD_LETTER_QUEUE. */
    private List<String> queues = new ArrayList<>();

    /** Dead-letter and delay queues that you know to have no delivery limit, where the starter cannot tell. */
    private List<String> unlimited = new ArrayList<>();

    /** More words that mark a header or a field as secret, where its name contains one. */
    private List<String> secrets = new ArrayList<>();

    /** The host names under which the endpoints answer. Empty means any. */
    private List<String> hosts = new ArrayList<>();

    /** How long a canary replay waits to learn how its first messages fared. */
    private String canaryWait = "30s";

    /** Whether this application obeys a pause. It takes one exclusive queue for each instance. */
    private boolean pausable = true;

    public List<String> getQueues() {
        return queues;
    }

    public void setQueues(List<String> queues) {
        this.queues = queues;
    }

    public List<String> getUnlimited() {
        return unlimited;
    }

    public void setUnlimited(List<String> unlimited) {
        this.unlimited = unlimited;
    }

    public List<String> getSecrets() {
        return secrets;
    }

    public void setSecrets(List<String> secrets) {
        this.secrets = secrets;
    }

    public List<String> getHosts() {
        return hosts;
    }

    public void setHosts(List<String> hosts) {
        this.hosts = hosts;
    }

    public String getCanaryWait() {
        return canaryWait;
    }

    public void setCanaryWait(String canaryWait) {
        this.canaryWait = canaryWait;
    }

    public boolean isPausable() {
        return pausable;
    }

    public void setPausable(boolean pausable) {
        this.pausable = pausable;
    }
}
