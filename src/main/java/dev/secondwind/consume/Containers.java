package dev.secondwind.consume;

import dev.secondwind.broker.Brokers;
import dev.secondwind.config.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectReplyToMessageListenerContainer;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;

/** Attaches to the application's listener containers, and declares for them before any of them starts. */
public final class Containers implements SmartLifecycle, ApplicationListener<ContextRefreshedEvent> {

    private final Coverage coverage;
    private final Function<Entry, ConnectionFactory> factories;
    private final List<Attachment> unprepared = new ArrayList<>();
    private volatile boolean running;

    /** @param factories finds the connection factory on which a group's queue is declared */
    public Containers(Coverage coverage, Function<Entry, ConnectionFactory> factories) {
        this.coverage = coverage;
        this.factories = factories;
    }

    /** Must be called before the container is initialised. A second call does nothing. */
    public void attach(AbstractMessageListenerContainer container) {
        if (container instanceof DirectReplyToMessageListenerContainer
                || container.getConnectionFactory() instanceof GatedConnectionFactory) {
            return;
        }
        String whyNot = whyLeftAlone(container);
        if (whyNot != null) {
            coverage.leaveAlone("the listener on " + Arrays.toString(container.getQueueNames()), whyNot);
            return;
        }
        Attachment attachment = new Attachment(container, coverage);
        attachment.install();
        synchronized (unprepared) {
            if (!running) {
                unprepared.add(attachment);
                return;
            }
        }
        attachment.prepare();
    }

    private static @Nullable String whyLeftAlone(AbstractMessageListenerContainer container) {
        if (container.getAcknowledgeMode().isAutoAck()) {
            return "with acknowledge mode NONE, the broker forgets a message as it sends it. Use AUTO to get retries";
        }
        if (container.getAcknowledgeMode().isManual()
                || container.isChannelTransacted()
                || Internals.find(container, "getTransactionManager") != null
                || Internals.get(container, "isAsyncReplies", Boolean.class)
                || container.getMessageListener() instanceof org.springframework.amqp.core.BatchMessageListener
                || container.getMessageListener()
                        instanceof org.springframework.amqp.rabbit.listener.api.ChannelAwareBatchMessageListener) {
            return "manual, transacted, async and batch listeners are not covered. Use a plain listener to get retries";
        }
        return null;
    }

    @Override
    public void start() {
        coverage.subscribe(factories);
        List<Attachment> waiting;
        synchronized (unprepared) {
            running = true;
            waiting = List.copyOf(unprepared);
            unprepared.clear();
        }
        waiting.forEach(Attachment::prepare);
    }

    @Override
    public void stop() {
        running = false;
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Brokers.PHASE + 2;
    }

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        if (running) {
            coverage.reportUnused();
        }
    }
}
