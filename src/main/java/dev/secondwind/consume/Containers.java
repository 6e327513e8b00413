package dev.secondwind.consume;

import dev.secondwind.broker.Brokers;
import dev.secondwind.config.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectReplyToMessageListenerContainer;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;

/** Attaches to the application's listener containers, and declares for them before any of them starts. */
public final class Containers implements SmartLifecycle, ApplicationListener<ContextRefreshedEvent> {

    private final ApplicationContext context;
    private final Coverage coverage;
    private final Subscriptions subscriptions;
    private final List<Attachment> unprepared = new ArrayList<>();
    private volatile boolean running;

    /** @param factories finds the connection factory on which a group's queue is declared */
    public Containers(ApplicationContext context, Coverage coverage, Function<Entry, ConnectionFactory> factories) {
        this.context = context;
        this.coverage = coverage;
        this.subscriptions = new Subscriptions(coverage, factories);
    }

    /** Must be called before the container starts. A second call does nothing. */
    public void attach(AbstractMessageListenerContainer container, Origin origin) {
        if (container instanceof DirectReplyToMessageListenerContainer
                || container.getConnectionFactory() instanceof GatedConnectionFactory) {
            return;
        }
        String listener = "the listener on " + Arrays.toString(container.getQueueNames());
        if (container.getAcknowledgeMode().isAutoAck()) {
            leaveAlone(
                    listener,
                    "with acknowledge mode NONE, the broker forgets a message as it sends it. Use AUTO to get retries");
            return;
        }
        if (container.isActive()) {
            leaveAlone(listener, "it was started before it became a bean. Let Spring start it to get retries");
            return;
        }
        Attachment attachment = new Attachment(container, coverage, origin);
        attachment.install();
        synchronized (unprepared) {
            if (!running) {
                unprepared.add(attachment);
                return;
            }
        }
        coverage.forgetBeans();
        attachment.prepare();
    }

    public void leaveAlone(String what, String why) {
        coverage.leaveAlone(what, why);
    }

    @Override
    public void start() {
        coverage.forgetBeans();
        subscriptions.declareEarly();
        List<Attachment> waiting;
        synchronized (unprepared) {
            running = true;
            waiting = List.copyOf(unprepared);
            unprepared.clear();
        }
        InParallel.forEach(waiting, Attachment::prepare);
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
        // A child context, such as a binder's, reports its own refresh here too.
        if (running && event.getApplicationContext().equals(context)) {
            subscriptions.declareLate();
        }
    }
}
