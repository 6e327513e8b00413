package dev.secondwind.operations.keys;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.envelope.StackTraces;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.mask.Secrets;
import dev.secondwind.operations.queues.MessageScope;
import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.BlockedKeys.BlockedKey;
import dev.secondwind.queue.CoveredQueue;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;

/**
 * Releases the keys of one queue that are held for a dead letter which is gone.
 *
 * <p>A letter that has left the dead-letter queue may be a replay on its way. Whoever moves one stores it in the
 * consumer's queue before removing it. So once the letter is missing, and all that was then in the consumer's queue has
 * been received, it is not coming.
 */
final class HeldKeyCheck {

    private static final Log log = LogFactory.getLog(HeldKeyCheck.class);

    /** For a letter whose removal did not show in the count, as others arrived unseen. */
    private static final Duration READ_AT_LEAST_EVERY = Duration.ofMinutes(10);

    /** The broker's default {@code consumer_timeout}. A consumer that stays longer is no move in progress. */
    private static final Duration LONGEST_MOVE = Duration.ofMinutes(30);

    /** Reading takes at most about a tenth of the time, however long the dead-letter queue is. */
    private static final int REST_PER_READ = 10;

    /** What is known of a letter that a reading has not found. Only the check's thread uses the fields. */
    private static final class Missing {
        /** By a second reading, as someone may have held it for a moment during the first. */
        boolean confirmed;

        /** The count of received messages at which a replay would have been among them; -1 until it is known. */
        long arrivedBy = -1;

        int checksPassed;
    }

    private final CoveredQueue queue;
    private final Supplier<MessageScope> deadLetters;
    private final Secrets secrets;
    private final RateLimitedLog failures = new RateLimitedLog(log::warn);
    private final Map<String, Missing> missing = new ConcurrentHashMap<>();
    private final AtomicLong parked = new AtomicLong();

    /** What the dead-letter queue held at the last check, without all that this instance has parked. */
    private long surplus = Long.MAX_VALUE;

    private long lastCount;
    private boolean readWanted;
    private long readAt = System.nanoTime();
    private long restUntil = readAt;
    private @Nullable Long consumedSince;

    HeldKeyCheck(CoveredQueue queue, Supplier<MessageScope> deadLetters, Secrets secrets) {
        this.queue = queue;
        this.deadLetters = deadLetters;
        this.secrets = secrets;
    }

    /** Quick, and for any thread. */
    boolean mayHaveWork() {
        BlockedKeys keys = queue.blockedKeys();
        if (keys != null && keys.isActive() && keys.count() > 0) {
            return true;
        }
        missing.clear();
        return false;
    }

    /** A replay has arrived and failed, so its key may be held again for the same id. */
    void cameBack(String id) {
        missing.remove(id);
    }

    void parked(String id) {
        parked.incrementAndGet();
        cameBack(id);
    }

    void run() {
        BlockedKeys keys = requireNonNull(queue.blockedKeys());
        Map<String, List<BlockedKey>> held = keys.list().stream()
                .filter(key -> key.heldFor() != null)
                .collect(Collectors.groupingBy(key -> requireNonNull(key.heldFor())));
        missing.keySet().retainAll(held.keySet());
        if (held.isEmpty()) {
            return;
        }
        try {
            MessageScope scope = deadLetters.get();
            try (AdminChannels admin = scope.queues().connection().admin()) {
                findMissing(scope, admin, held.keySet());
                releaseGone(admin, keys, held);
            }
        } catch (AmqpException | IllegalStateException e) {
            if (queue.broker().isConnected() && !Thread.currentThread().isInterrupted()) {
                failures.log(
                        "failed checks of held keys",
                        () ->
                                "Cannot tell whether the dead letters that hold keys of '%s' still exist (%s). We check again"
                                        .formatted(queue.name(), StackTraces.headline(e)),
                        () -> "");
            }
        }
    }

    private void findMissing(MessageScope scope, AdminChannels admin, Set<String> ids) {
        long parkedBefore = parked.get();
        AMQP.Queue.DeclareOk found = admin.find(scope.source());
        if (scope.queues().browsers().progress(scope.source()) != null || isBeingMoved(found)) {
            return;
        }
        long count = found == null ? 0 : found.getMessageCount();
        long now = System.nanoTime();
        readWanted |= count - parkedBefore < surplus
                || count < lastCount
                || count + missing.size() < ids.size()
                || now - readAt > READ_AT_LEAST_EVERY.toNanos();
        surplus = count - parkedBefore;
        lastCount = count;
        boolean doubts = missing.values().stream().anyMatch(one -> !one.confirmed);
        if ((readWanted || doubts) && now - restUntil >= 0) {
            read(scope, admin, ids);
        }
    }

    private void read(MessageScope scope, AdminChannels admin, Set<String> ids) {
        Map<String, Missing> before = Map.copyOf(missing);
        Set<String> absent = new HashSet<>(ids);
        long[] began = {-1};
        try {
            scope.queues().browsers().scan(scope.sources(false).get(0), letter -> {
                began[0] = began[0] == -1 ? System.nanoTime() : began[0];
                if (scope.target().shows(letter)) {
                    absent.remove(letter.id());
                }
            });
        } finally {
            // From the first letter, as waiting for another reader is no work.
            long now = System.nanoTime();
            restUntil = now + (began[0] == -1 ? 0 : REST_PER_READ * (now - began[0]));
        }
        missing.keySet().retainAll(absent);
        if (isBeingMoved(admin.find(scope.source()))) {
            return;
        }
        for (String id : absent) {
            Missing known = before.get(id);
            if (known == null) {
                missing.put(id, new Missing());
            } else {
                known.confirmed = true;
            }
        }
        readWanted = false;
        readAt = System.nanoTime();
    }

    /** A shovel may hold letters unacked that it has not stored anywhere yet. */
    private boolean isBeingMoved(AMQP.Queue.@Nullable DeclareOk deadLetterQueue) {
        if (deadLetterQueue == null || deadLetterQueue.getConsumerCount() == 0) {
            consumedSince = null;
            return false;
        }
        long since = requireNonNullElse(consumedSince, System.nanoTime());
        consumedSince = since;
        return System.nanoTime() - since < LONGEST_MOVE.toNanos();
    }

    private void releaseGone(AdminChannels admin, BlockedKeys keys, Map<String, List<BlockedKey>> held) {
        if (missing.values().stream().noneMatch(one -> one.confirmed)) {
            return;
        }
        AMQP.Queue.DeclareOk main = admin.find(queue.name());
        long received = keys.received();
        missing.forEach((id, letter) -> {
            if (letter.confirmed
                    && isNotComing(letter, main, received, keys.prefetch())
                    && missing.remove(id, letter)) {
                requireNonNull(held.get(id)).forEach(key -> release(keys, key, id));
            }
        });
    }

    /** It takes two checks in a row, so that a replay which has only just left the queue has had time to arrive. */
    private boolean isNotComing(Missing letter, AMQP.Queue.@Nullable DeclareOk main, long received, int prefetch) {
        if (main == null || main.getConsumerCount() == 0) {
            // What a paused consumer gives back is received twice. A queue whose leader is slow also reports zeros.
            letter.arrivedBy = -1;
            letter.checksPassed = 0;
            return false;
        }
        if (letter.arrivedBy < 0) {
            // One prefetch is on its way. Another allows for a pause between two checks.
            letter.arrivedBy = received + main.getMessageCount() + 2L * prefetch;
        }
        boolean passed = main.getMessageCount() == 0 || (received >= letter.arrivedBy && !queue.hasPriorities());
        letter.checksPassed = passed ? letter.checksPassed + 1 : 0;
        return letter.checksPassed >= 2;
    }

    private void release(BlockedKeys keys, BlockedKey key, String id) {
        if (keys.release(key.key(), id)) {
            log.warn(
                    "The key '%s' of '%s' is released, as its dead letter %s is gone and was not replayed. Its %d waiting messages go on without it"
                            .formatted(
                                    new KeyListing(queue, keys, secrets).shown(key),
                                    queue.name(),
                                    SafeText.line(id, 255),
                                    key.depth()));
        }
    }
}
