package dev.secondwind.retry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyBoolean;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.spy;
import static org.mockito.Mockito.when;
import static org.mockito.Mockito.withSettings;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.AlreadyClosedException;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownListener;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.ack.ConsumerChannel;
import dev.secondwind.ack.ContainerState;
import dev.secondwind.ack.Delivery;
import dev.secondwind.ack.TimedChannels;
import dev.secondwind.broker.Broker;
import dev.secondwind.container.GatedChannels;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.ReceivedMessage;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.PublishRequest;
import dev.secondwind.publish.Publisher;
import dev.secondwind.publish.Refusal;
import dev.secondwind.queue.CoveredQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.RandomDistribution;
import net.jqwik.api.Tuple;
import net.jqwik.api.constraints.IntRange;
import org.springframework.amqp.core.Message;

/**
 * Plays a container, a publisher and a clock against a real gated channel, gate, deliveries and republishes, in any order. A
 * model of the broker checks each frame: none names an unknown tag, and no ack covers a message that is neither handled
 * nor stored. It knows nothing of how long the gate gathers acks, only that this ends.
 */
class AckGateModelTest {

    /** Those that end merging, or everything, are rare. */
    enum Move {
        DELIVER(20),
        DELIVER_MANY(20),
        FETCH(1),
        CALL(15),
        ACK(25),
        ACK_UP_TO(10),
        NACK(10),
        NACK_UP_TO(5),
        THROW(20),
        HOLD(5),
        REOPEN(10),
        CONFIRM(30),
        RETURN(5),
        COMMIT(10),
        ROLL_BACK(10),
        TICK(15),
        RUN_TIMER(15),
        REST(5),
        CLOSE(1);

        final int weight;

        Move(int weight) {
            this.weight = weight;
        }
    }

    record Step(Move move, int choice) {}

    @Provide
    Arbitrary<List<Step>> steps() {
        Arbitrary<Move> moves = Arbitraries.frequency(Stream.of(Move.values())
                .map(move -> Tuple.of(move.weight, move))
                .toList());
        return Combinators.combine(moves, Arbitraries.integers().between(0, 999))
                .as(Step::new)
                .list()
                .ofMaxSize(150)
                .withSizeDistribution(RandomDistribution.uniform());
    }

    @Property
    void onlyWhatIsSafeIsAckedAndAllOfThatIs(
            @ForAll("steps") List<Step> steps, @ForAll @IntRange(min = 1, max = 40) int prefetch) throws IOException {
        new Model(prefetch, false).playToTheEnd(steps);
    }

    @Property
    void aCommitSettlesAllThatIsDecidedAndARollbackUndoesOnlyTheContainersAcks(
            @ForAll("steps") List<Step> steps, @ForAll @IntRange(min = 1, max = 40) int prefetch) throws IOException {
        new Model(prefetch, true).playToTheEnd(steps);
    }

    private static final class Model {
        private record Copy(long tag, PublishRequest request) {}

        private record Task(long due, Runnable work) {}

        private final NavigableSet<Long> unacked = new TreeSet<>();

        /** Acked or rejected on the wire since the last commit. A rollback makes them unacked again. */
        private final Set<Long> uncommitted = new HashSet<>();

        /** Those that the listener got for itself, which the gate never sees. */
        private final Set<Long> fetched = new HashSet<>();

        /** Those that the container has yet to settle. */
        private final NavigableMap<Long, Delivery> undecided = new TreeMap<>();

        /** Acked by the container since the last commit. A rollback undoes the work on them. */
        private final Map<Long, Delivery> undoable = new HashMap<>();

        /** Held with no copy, as while a retry waits in place. */
        private final List<Delivery> waiting = new ArrayList<>();

        private final List<Copy> copies = new ArrayList<>();
        private final Set<Long> handled = new HashSet<>();
        private final Set<Long> handedBack = new HashSet<>();
        private final Map<Long, Integer> unstored = new HashMap<>();
        private final List<Task> tasks = new ArrayList<>();
        private final List<ShutdownListener> onClose = new ArrayList<>();
        private final ShutdownSignalException closing = new ShutdownSignalException(false, false, null, null);
        private final CoveredQueue queue = stub(CoveredQueue.class);
        private final ConsumerChannel consumerChannel;
        private final FailureHandler failures;
        private final ContainerAcks acks;
        private final Channel gated;
        private final int prefetch;
        private final boolean transacted;
        private boolean confirming;
        private boolean open = true;
        private long lastTag;
        private long failing;
        private long now;

        Model(int prefetch, boolean transacted) throws IOException {
            this.transacted = transacted;
            this.prefetch = prefetch;
            Channel channel = stub(Channel.class);
            when(channel.isOpen()).then(call -> open);
            doAnswer(call -> onClose.add(call.getArgument(0))).when(channel).addShutdownListener(any());
            doAnswer(call -> acked(call.getArgument(0), call.getArgument(1)))
                    .when(channel)
                    .basicAck(anyLong(), anyBoolean());
            doAnswer(call -> rejected(call.getArgument(0), call.getArgument(1)))
                    .when(channel)
                    .basicReject(anyLong(), anyBoolean());
            doAnswer(call -> rejected(call.getArgument(0), call.getArgument(2)))
                    .when(channel)
                    .basicNack(anyLong(), eq(false), anyBoolean());
            Broker broker = stub(Broker.class);
            Publisher publisher = broker.publisher();
            doAnswer(call -> copies.add(new Copy(failing, call.getArgument(0))))
                    .when(publisher)
                    .publish(any());
            when(broker.topology().untilDurable(any())).thenReturn(Duration.ZERO);
            ContainerState container = stub(ContainerState.class);
            when(container.isManual()).thenReturn(true);
            consumerChannel = TimedChannels.of(
                    container,
                    broker,
                    channel,
                    transacted,
                    (nanos, work) -> tasks.add(new Task(now + nanos, work)),
                    () -> now);
            consumerChannel.gate().prefetch(prefetch);
            RetryContext context = stub(RetryContext.class);
            failures = spy(new FailureHandler(consumerChannel, context));
            doAnswer(call -> fail(call.getArgument(0))).when(failures).fail(any(), any());
            Requeuer requeuer = new Requeuer(consumerChannel, failures, stub(Forwarder.class));
            acks = new ContainerAcks(consumerChannel, failures, requeuer, context.callbacks());
            gated = GatedChannels.consuming(new ChannelRetries(
                    consumerChannel,
                    failures,
                    requeuer,
                    stub(InPlaceRetries.class),
                    stub(DeliveryScreening.class),
                    acks));
        }

        void playToTheEnd(List<Step> steps) throws IOException {
            for (Step step : steps) {
                play(step);
            }
            rest();

            while (!copies.isEmpty() || !waiting.isEmpty()) {
                play(new Step(Move.CONFIRM, 0));
                play(new Step(Move.REOPEN, 0));
            }
            play(new Step(Move.ACK_UP_TO, 0));
            rest();
            assertThat(unacked).as("left at the end").allMatch(fetched::contains);
        }

        private void play(Step step) throws IOException {
            int choice = step.choice();
            // Any tag, also one that is settled or held: a container's cumulative ack knows nothing of those.
            long tag = lastTag - choice % Math.max(1, Math.min(lastTag, prefetch + 3));
            switch (step.move()) {
                case DELIVER -> deliver();
                case DELIVER_MANY -> IntStream.range(0, choice % 8).forEach(i -> deliver());
                case FETCH -> fetch();
                case CALL ->
                    undecided.headMap(tag, true).values().forEach(delivery -> {
                        delivery.beginCall(new Message(new byte[0]), null);
                        delivery.endCall();
                    });
                case ACK, ACK_UP_TO -> {
                    boolean multiple = step.move() == Move.ACK_UP_TO;
                    handled.addAll(meant(tag, multiple).keySet());
                    undoable.putAll(meant(tag, multiple));
                    meant(tag, multiple).clear();
                    gated.basicAck(tag, multiple);
                }
                case NACK, NACK_UP_TO -> {
                    boolean multiple = step.move() == Move.NACK_UP_TO;
                    handedBack.addAll(meant(tag, multiple).keySet());
                    gated.basicNack(tag, multiple, choice % 2 == 0);
                    meant(tag, multiple).clear();
                }
                case HOLD ->
                    List.copyOf(meant(tag, false).values()).stream()
                            .filter(this::hold)
                            .forEach(waiting::add);
                case REOPEN ->
                    oneOf(waiting, choice, delivery -> {
                        waiting.remove(delivery);
                        undecided.put(delivery.tag(), delivery);
                        delivery.reopen();
                    });
                case THROW -> List.copyOf(meant(tag, false).values()).forEach(this::fail);
                case CONFIRM ->
                    oneOf(copies, choice, copy -> {
                        copies.remove(copy);
                        unstored.merge(copy.tag(), -1, Integer::sum);
                        confirming = true;
                        copy.request().stored();
                        confirming = false;
                    });
                case RETURN ->
                    oneOf(copies, choice, copy -> {
                        Refusal.Kind kind = List.of(Refusal.Kind.values()).get(choice % Refusal.Kind.values().length);
                        assertThat(copy.request().refused(new Refusal(kind, "refused")))
                                .as("is sent again")
                                .isTrue();
                        assertThat(copy.request().content() != null)
                                .as("is still wanted")
                                .isEqualTo(open);
                    });
                case COMMIT -> commit();
                case ROLL_BACK -> rollBack(choice % 2 == 0);
                // From a microsecond to a second.
                case TICK -> now += 1_000L << (choice % 21);
                case REST -> rest();
                case RUN_TIMER ->
                    oneOf(tasks.stream().filter(task -> task.due() <= now).toList(), choice, this::run);
                case CLOSE -> {
                    open = false;
                    unacked.clear();
                    // The client's listener can also run after further acks have been tried.
                    tasks.add(new Task(now, () -> onClose.forEach(listener -> listener.shutdownCompleted(closing))));
                }
            }
        }

        private void rest() throws IOException {
            for (int seconds = 0; !tasks.isEmpty(); seconds++) {
                assertThat(seconds).as("the timer comes to rest").isLessThan(60);
                now += Duration.ofSeconds(1).toNanos();
                tasks.stream().filter(task -> task.due() <= now).toList().forEach(this::run);
            }
            commit();
            assertNothingDecidedIsLeft();
        }

        private void commit() throws IOException {
            if (transacted) {
                gated.txCommit();
                uncommitted.clear();
                undoable.clear();
                assertNothingDecidedIsLeft();
            }
        }

        private void rollBack(boolean blamed) throws IOException {
            if (transacted && open) {
                if (blamed) {
                    acks.blame(Map.of());
                } else {
                    acks.committed();
                }
                gated.txRollback();
                unacked.addAll(uncommitted);
                uncommitted.clear();
                handled.removeAll(undoable.keySet());
                undecided.putAll(undoable);
                undoable.clear();
            }
        }

        /** Not even behind a copy that is still on its way. */
        private void assertNothingDecidedIsLeft() {
            assertThat(unacked).as("left unacked").noneMatch(tag -> isSafe(tag) || handedBack.contains(tag));
        }

        private boolean isSafe(long tag) {
            return handled.contains(tag) || unstored.getOrDefault(tag, 1) == 0;
        }

        private void deliver() {
            if (open && unacked.size() + uncommitted.size() - fetched.size() < prefetch) {
                Delivery delivery = consumerChannel.arrived(++lastTag, queue, RECEIVED, ARRIVAL);
                unacked.add(lastTag);
                undecided.put(lastTag, delivery);
            }
        }

        private void fetch() {
            if (open) {
                unacked.add(++lastTag);
                fetched.add(lastTag);
            }
        }

        private boolean hold(Delivery delivery) {
            undecided.remove(delivery.tag());
            handedBack.remove(delivery.tag());
            boolean held = delivery.hold();
            assertThat(held || !open).as("an undecided delivery can be held").isTrue();
            return held;
        }

        /** A retry has one copy, and a dead letter two. */
        private boolean fail(Delivery delivery) {
            if (!hold(delivery)) {
                return false;
            }
            failing = delivery.tag();
            int count = 1 + (int) (failing % 2);
            unstored.put(failing, count);
            PendingRepublish republish = failures.republish(delivery, null);
            for (int i = 0; i < count; i++) {
                republish.copy(Destination.queue("copies"), new RawMessage(new BasicProperties(), new byte[0]));
            }
            // A transacted consumer would wait here. Going on allows more orders than it can meet.
            republish.seal();
            return true;
        }

        private boolean acked(long tag, boolean multiple) {
            requireKnown(tag);
            Set<Long> covered = unacked.subSet(multiple ? 0 : tag, true, tag, true);
            assertThat(covered).as("acked").allMatch(this::isSafe, "handled or stored");
            return settle(covered);
        }

        private boolean rejected(long tag, boolean requeue) {
            requireKnown(tag);
            assertThat(requeue).as("a reject keeps the message").isTrue();
            assertThat(handedBack).as("a reject makes no duplicate").contains(tag);
            return settle(Set.of(tag));
        }

        private boolean settle(Set<Long> tags) {
            if (transacted) {
                uncommitted.addAll(tags);
            }
            return unacked.removeAll(Set.copyOf(tags));
        }

        private void requireKnown(long tag) {
            assertThat(confirming).as("a frame from the thread of the confirms").isFalse();
            if (!open) {
                throw new AlreadyClosedException(closing);
            }
            assertThat(unacked).as("an unknown tag closes the channel").contains(tag);
        }

        private Map<Long, Delivery> meant(long tag, boolean multiple) {
            return undecided.subMap(multiple ? 0 : tag, true, tag, true);
        }

        private void run(Task task) {
            tasks.remove(task);
            task.work().run();
        }

        private static <T> void oneOf(List<T> items, int choice, Consumer<T> action) {
            if (!items.isEmpty()) {
                action.accept(items.get(choice % items.size()));
            }
        }

        private static final ReceivedMessage RECEIVED = stub(ReceivedMessage.class);

        private static final Delivery.Arrival ARRIVAL = new Delivery.Arrival(stub(Delivery.Source.class), 0, false);

        private static <T> T stub(Class<T> type) {
            return mock(type, withSettings().defaultAnswer(RETURNS_DEEP_STUBS));
        }
    }
}
