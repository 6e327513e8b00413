package dev.secondwind.ordering.sequence;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.ordering.sequence.KeyTurn.Outcome;
import dev.secondwind.queue.BlockedKeys;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.jspecify.annotations.Nullable;

/**
 * Plays a broker, a listener, an operator and a clock against the real sequencing, in an order that a seed picks. The
 * windows are tiny, so that batches keep moving between the side queues.
 */
class SequencerModelTest {

    @Property(tries = 150)
    void withoutFaultsEachMessageIsHandledOnceInOrderAndNeverEarly(@ForAll long seed, @ForAll boolean holds) {
        Model model = new Model(seed, holds, 0).play();

        assertThat(model.repeats).isZero();
    }

    @Property(tries = 300)
    void throughCrashesNoMessageIsSkippedOrOvertaken(@ForAll long seed, @ForAll boolean holds) {
        new Model(seed, holds, 12).play();
    }

    /** Everything in hand is published again after the longest hold, which would hide a stall that lasts until then. */
    @Property(tries = 300)
    void throughCrashesNothingStallsUntilTheLongestHold(@ForAll long seed, @ForAll boolean holds) {
        new Model(seed, holds, 12, Model.NEVER).play();
    }

    @Property(tries = 30)
    void aMessageThatKillsTheProcessIsBlamedAndNoOther(@ForAll long seed) {
        Model model = new Model(seed, false, 0);
        model.killer = model.plans.keySet().iterator().next();

        assertThat(model.play().blamed).containsOnly(model.killer);
    }

    @Property(tries = 30)
    void followersRestWhileTheirKeysOnlyWait(@ForAll long seed) {
        Model model = new Model(seed, true, 0);
        model.plans.replaceAll((id, failures) -> Model.ATTEMPTS);
        model.operatorActs = false;
        model.steps(60_000);
        assertThat(model.broker.queue.isEmpty()).isTrue();
        long before = model.broker.published;

        model.steps(5_000);

        assertThat(model.broker.published - before)
                .isLessThanOrEqualTo(2L * model.limits.nearWindow() + model.limits.backlogWindow());
        assertThat(model.sequencer
                        .blocked()
                        .mapToLong(BlockedKeys.BlockedKey::depth)
                        .sum())
                .isEqualTo(model.plans.size() - model.deadLetters.size());
    }

    @Example
    void theQueueIsNotMovedIntoTheSideQueuesWhileManyKeysWaitForAFreeTurn() {
        List<WaitingBatch> published = new ArrayList<>();
        SideQueues broker = new SideQueues() {
            @Override
            public void publish(WaitingBatch batch, SideQueue to, Runnable stored) {
                published.add(batch);
            }

            @Override
            public void readBacklog(boolean on) {}
        };
        Sequencer sequencer = new Sequencer(broker, SequenceLimits.of(40), 2, () -> 1_000, message -> {});
        KeyedMessage message = Model.message(new Model.Id("any", 0), 1);
        List<String> keys = IntStream.range(0, 40).mapToObj(i -> "k" + i).toList();
        for (String key : keys) {
            WaitingBatch batch = new WaitingBatch(key, 1, 1, 0, WaitingBatch.Status.NONE, List.of(message));
            sequencer.batchArrived(batch, SideQueue.KEYS, false, () -> {});
        }
        sequencer.learned();

        keys.forEach(key -> sequencer.fetched(new FetchedMessage(key, message, null, false, 1_000, () -> {})));

        assertThat(published).isEmpty();
    }

    private static final class Model implements SideQueues {
        static final int ATTEMPTS = 3;
        static final long NEVER = Long.MAX_VALUE;

        private record Id(String key, int place) {}

        private final Random random;
        private final boolean holds;
        private final SequenceLimits limits;
        private final ModelBroker broker;
        private final int parallel;

        /** How often each message fails. */
        private final Map<Id, Integer> plans = new LinkedHashMap<>();

        /** For each key, how many of its messages have been settled. */
        private final Map<String, Integer> settled = new HashMap<>();

        private final Map<Id, Long> due = new HashMap<>();
        private final Set<Id> deadLetters = new LinkedHashSet<>();
        private final Set<Id> replaying = new HashSet<>();
        private final Set<Id> blamed = new HashSet<>();
        private final List<KeyTurn> running = new ArrayList<>();
        private final boolean faulty;
        private Sequencer sequencer;
        private @Nullable Id killer;
        private boolean operatorActs = true;
        private int crashesLeft;
        private int repeats;
        private long session;
        private long now = 1_000_000;

        /** What the session has to see before it has learned, as its markers would tell it. */
        private final Set<Object> unread = new HashSet<>();

        Model(long seed, boolean holds, int crashes) {
            this(seed, holds, crashes, 600_000);
        }

        Model(long seed, boolean holds, int crashes, long longestHoldMillis) {
            this.random = new Random(seed);
            this.holds = holds;
            this.crashesLeft = crashes;
            this.faulty = crashes > 0;
            this.parallel = 1 + random.nextInt(4);
            this.limits = new SequenceLimits(
                    1 + random.nextInt(12),
                    4 + random.nextInt(8),
                    4 + random.nextInt(4),
                    1 + random.nextInt(4),
                    longestHoldMillis);
            this.broker = new ModelBroker(limits);
            int keys = 1 + random.nextInt(20);
            Map<String, Integer> sent = new HashMap<>();
            for (int i = 0, count = 1 + random.nextInt(120); i < count; i++) {
                String key = "k" + random.nextInt(random.nextBoolean() ? keys : 1);
                Id id = new Id(key, sent.merge(key, 1, Integer::sum) - 1);
                plans.put(id, random.nextInt(4) == 0 ? 1 + random.nextInt(ATTEMPTS) : 0);
                broker.queue.ready.add(new ModelBroker.Stored<>(message(id, 1)));
            }
            this.sequencer = start();
        }

        Model play() {
            for (int rounds = 0; !broker.isEmpty() || !running.isEmpty(); rounds++) {
                assertThat(rounds).as(this::describe).isLessThan(20_000);
                steps(100);
            }
            assertThat(plans.keySet()).as("settled").allMatch(id -> id.place() < settled.getOrDefault(id.key(), 0));
            assertThat(replaying).as("replays that were never handled").isEmpty();
            assertThat(sequencer.blocked()).isEmpty();
            return this;
        }

        private String describe() {
            return "it comes to an end, with %s, ready and unacked %s, and blocked %s"
                    .formatted(
                            limits,
                            Stream.of(broker.queue, broker.near, broker.backlog)
                                    .map(each -> each.ready.size() + "/" + each.unacked.size())
                                    .toList(),
                            sequencer.blocked().toList());
        }

        void steps(int count) {
            for (int i = 0; i < count; i++) {
                step();
            }
        }

        private void step() {
            switch (random.nextInt(13)) {
                case 0 -> broker.queue.deliver(this::fetched);
                case 1 -> deliverBatch(SideQueue.KEYS);
                case 2 -> deliverBatch(SideQueue.BACKLOG);
                case 3 -> broker.queue.takeAck();
                case 4 -> broker.near.takeAck();
                case 5 -> broker.backlog.takeAck();
                case 6 -> broker.store(random, faulty && random.nextInt(10) == 0);
                case 7 -> broker.confirm(random);
                case 8 -> call();
                case 9 -> endCall();
                case 10 -> {
                    boolean leaps = operatorActs && limits.longestHoldMillis() != NEVER && random.nextInt(500) == 0;
                    now += leaps ? limits.longestHoldMillis() : random.nextInt(40);
                    sequencer.tick();
                }
                case 11 -> operate();
                default -> {
                    if (crashesLeft > 0 && random.nextInt(25) == 0) {
                        crashesLeft--;
                        crash();
                    }
                }
            }
            assertThat(sequencer.countBlocked() == sequencer.blocked().count()).isTrue();
            if (!broker.queue.consumed && unread.isEmpty()) {
                sequencer.learned();
                broker.queue.consumed = true;
            }
        }

        private Sequencer start() {
            unread.clear();
            unread.addAll(broker.near.ready);
            unread.addAll(broker.backlog.ready);
            broker.near.consumed = true;
            broker.backlog.consumed = true;
            now += 7_000;
            return new Sequencer(this, limits, ++session, () -> now, message -> {});
        }

        private void crash() {
            broker.crash(random);
            running.clear();
            due.clear();
            sequencer = start();
        }

        private void fetched(ModelBroker.Stored<KeyedMessage> stored, Runnable ack) {
            Id id = id(stored.content);
            String replayOf = attempt(stored.content) == 0 ? id.toString() : null;
            sequencer.fetched(new FetchedMessage(id.key(), stored.content, replayOf, stored.deliveries >= 2, now, ack));
        }

        private void deliverBatch(SideQueue from) {
            broker.side(from).deliver((stored, ack) -> {
                WaitingBatch batch = stored.content;
                unread.remove(stored);
                sequencer.batchArrived(
                        new WaitingBatch(
                                batch.key(),
                                batch.number(),
                                batch.writer(),
                                batch.interruptions() + stored.deliveries,
                                batch.status(),
                                batch.messages()),
                        from,
                        stored.deliveries >= 2,
                        ack);
            });
        }

        private void call() {
            KeyTurn turn = sequencer.next(parallel);
            if (turn == null) {
                return;
            }
            Id id = id(turn.message());
            assertThat(running)
                    .as("running")
                    .hasSizeLessThan(parallel)
                    .noneMatch(other -> id(other.message()).key().equals(id.key()));
            assertThat(id.place()).as("the place of %s", id).isLessThanOrEqualTo(settled.getOrDefault(id.key(), 0));
            if (!faulty && killer == null) {
                assertThat(now).as("the time of a retry").isGreaterThanOrEqualTo(due.getOrDefault(id, 0L));
                assertThat(Stream.concat(deadLetters.stream(), replaying.stream()))
                        .as("what %s is held for", id)
                        .noneMatch(parked -> holds && parked.key().equals(id.key()) && !parked.equals(id));
            }
            running.add(turn);
        }

        private void endCall() {
            if (running.isEmpty()) {
                return;
            }
            KeyTurn turn = running.remove(random.nextInt(running.size()));
            Id id = id(turn.message());
            int attempt = attempt(turn.message());
            if (id.equals(killer) && !turn.hasCrashed()) {
                crash();
            } else if (random.nextInt(30) == 0) {
                sequencer.ended(turn, new Outcome.Again());
            } else if (turn.hasCrashed() || attempt == 0 || attempt > plans.get(id)) {
                if (turn.hasCrashed()) {
                    blamed.add(id);
                }
                repeats += replaying.remove(id) || settle(id) ? 0 : 1;
                sequencer.ended(turn, new Outcome.Done());
            } else if (attempt < ATTEMPTS) {
                due.put(id, now + random.nextInt(3_000));
                sequencer.ended(turn, new Outcome.Retry(message(id, attempt + 1), due.get(id), "failed"));
            } else {
                repeats += settle(id) ? 0 : 1;
                deadLetters.add(id);
                sequencer.ended(turn, holds ? new Outcome.Hold(id.toString(), "failed") : new Outcome.Done());
            }
        }

        private boolean settle(Id id) {
            boolean first = id.place() == settled.getOrDefault(id.key(), 0);
            settled.merge(id.key(), first ? 1 : 0, Integer::sum);
            return first;
        }

        /** Replays or discards a dead letter that holds its key, or releases a key whose dead letter is gone. */
        private void operate() {
            if (!operatorActs || !broker.queue.consumed || random.nextInt(10) > 0) {
                return;
            }
            for (BlockedKeys.BlockedKey key :
                    sequencer.blocked().filter(each -> each.heldFor() != null).toList()) {
                Id parked = deadLetters.stream()
                        .filter(id -> id.toString().equals(key.heldFor()))
                        .findFirst()
                        .orElse(null);
                if (parked != null && deadLetters.remove(parked) && random.nextBoolean()) {
                    replaying.add(parked);
                    broker.queue.ready.add(new ModelBroker.Stored<>(message(parked, 0)));
                } else if (parked != null || broker.queue.isEmpty()) {
                    assertThat(sequencer.release(key.key(), key.heldFor())).isTrue();
                }
            }
        }

        @Override
        public void publish(WaitingBatch batch, SideQueue to, Runnable stored) {
            broker.publishes.add(new ModelBroker.Publish(batch, to, stored));
        }

        @Override
        public void readBacklog(boolean on) {
            broker.backlog.consumed = on;
        }

        /** @param attempt 0 for a replay, which succeeds */
        private static KeyedMessage message(Id id, int attempt) {
            BasicProperties properties = new BasicProperties.Builder()
                    .headers(Map.of("id", id, "attempt", attempt))
                    .build();
            return new KeyedMessage("", "", false, new RawMessage(properties, new byte[0]));
        }

        private static Id id(KeyedMessage message) {
            return (Id) message.raw().headers().get("id");
        }

        private static int attempt(KeyedMessage message) {
            return (Integer) message.raw().headers().get("attempt");
        }
    }
}
