package dev.secondwind.operations.keys;

import dev.secondwind.broker.Brokers;
import dev.secondwind.concurrent.Threads;
import dev.secondwind.config.KeyOrderSettings;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.policy.Decision;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Function;
import org.springframework.context.SmartLifecycle;

/** Runs a {@link HeldKeyCheck} for each queue with {@code after-parking: hold}, while it holds a key in this instance. */
public final class HeldKeyChecks implements ConsumerObserver, SmartLifecycle {

    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private record Running(HeldKeyCheck check, ScheduledExecutorService thread) {}

    private final Function<CoveredQueue, MessageScope> deadLetters;
    private final Secrets secrets;
    private final Map<CoveredQueue, Running> checks = new ConcurrentHashMap<>();
    private final Set<CoveredQueue> holding = ConcurrentHashMap.newKeySet();
    private volatile boolean running;

    public HeldKeyChecks(Function<CoveredQueue, MessageScope> deadLetters, Secrets secrets) {
        this.deadLetters = deadLetters;
        this.secrets = secrets;
    }

    @Override
    public void covered(CoveredQueue queue) {
        KeyOrderSettings order = queue.settings().keyOrder();
        if (order != null && order.holdsAfterParking()) {
            holding.add(queue);
            begin(queue);
        }
    }

    @Override
    public void released(CoveredQueue queue) {
        holding.remove(queue);
        end(queue);
    }

    private void begin(CoveredQueue queue) {
        checks.computeIfAbsent(queue, unused -> {
            HeldKeyCheck check = new HeldKeyCheck(queue, () -> deadLetters.apply(queue), secrets);
            ScheduledExecutorService thread = Threads.single("secondwind-held-keys");
            Threads.everyIf(thread, INTERVAL, check::mayHaveWork, check::run);
            return new Running(check, thread);
        });
    }

    private void end(CoveredQueue queue) {
        Running ended = checks.remove(queue);
        if (ended != null) {
            ended.thread().shutdownNow();
        }
    }

    @Override
    public void failed(CoveredQueue queue, ReceivedMessage message, long nanos, Throwable failure, Decision decision) {
        Running one = checks.get(queue);
        if (one != null) {
            one.check().cameBack(message.messageId());
        }
    }

    @Override
    public void settled(CoveredQueue queue, ReceivedMessage message, Decision decision) {
        Running one = checks.get(queue);
        if (one != null && decision instanceof Decision.Park) {
            one.check().parked(message.messageId());
        }
    }

    @Override
    public void start() {
        running = true;
        holding.forEach(this::begin);
    }

    @Override
    public void stop() {
        running = false;
        checks.keySet().forEach(this::end);
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    /** Stops before the operations that it uses. */
    @Override
    public int getPhase() {
        return Brokers.PHASE + 4;
    }
}
