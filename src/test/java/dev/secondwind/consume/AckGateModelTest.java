package dev.secondwind.consume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyBoolean;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;
import static org.mockito.Mockito.withSettings;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.AlreadyClosedException;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownListener;
import com.rabbitmq.client.ShutdownSignalException;
import dev.secondwind.broker.Broker;
import dev.secondwind.envelope.Raw;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Parcel;
import dev.secondwind.publish.Publisher;
import dev.secondwind.publish.Refusal;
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
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.springframework.test.util.ReflectionTestUtils;

/**
 * Plays a container, a publisher and a clock against a real line, gate and handovers, in any order. A model of the
 * broker checks each frame: none names an unknown tag, and no ack covers a message that is neither handled nor stored.
 */
class AckGateModelTest {

    enum Move {
        DELIVER,
        DELIVER_MANY,
        CALL,
        ACK,
        ACK_UP_TO,
        NACK,
        NACK_UP_TO,
        THROW,
        CONFIRM,
        RETURN,
        TICK,
        RUN_TIMER,
        CLOSE
    }

    record Step(Move move, int choice) {}

    @Provide
    Arbitrary<Step> steps() {
        Arbitrary<Move> moves = Arbitraries.frequencyOf(
                net.jqwik.api.Tuple.of(
                        150, Arbitraries.of(java.util.EnumSet.complementOf(java.util.EnumSet.of(Move.CLOSE)))),
                net.jqwik.api.Tuple.of(1, Arbitraries.just(Move.CLOSE)));
        return net.jqwik.api.Combinators.combine(moves, Arbitraries.integers().between(0, 999))
                .as(Step::new);
    }

    @Property(tries = 500)
    void onlyWhatIsSafeIsAckedAndAllOfThatIs(
            @ForAll @Size(min = 1, max = 150) List<@net.jqwik.api.From("steps") Step> steps,
            @ForAll @IntRange(min = 1, max = 40) int prefetch)
            throws IOException {
        Model model = new Model(prefetch);
        steps.forEach(model::play);

        // Copies that are still on their way must not keep finished deliveries unacked.
        model.letTimePass();
        assertThat(model.unacked).noneMatch(model::isSafe);

        while (!model.copies.isEmpty()) {
            model.play(new Step(Move.CONFIRM, 0));
        }
        model.play(new Step(Move.ACK_UP_TO, 0));
        model.letTimePass();
        assertThat(model.unacked).isEmpty();
    }

    private static final class Model {
        private record Copy(long tag, Parcel parcel) {}

        private record Task(long due, Runnable work) {}

        final NavigableSet<Long> unacked = new TreeSet<>();
        final List<Copy> copies = new ArrayList<>();

        /** Those that the container has yet to settle. */
        private final NavigableMap<Long, Delivery> undecided = new TreeMap<>();

        private final Set<Long> handled = new HashSet<>();
        private final Map<Long, Integer> unstored = new HashMap<>();
        private final List<Task> tasks = new ArrayList<>();
        private final List<ShutdownListener> onClose = new ArrayList<>();
        private final ShutdownSignalException closing = new ShutdownSignalException(false, false, null, null);
        private final CoveredQueue queue = stub(CoveredQueue.class);
        private final Line line;
        private final int prefetch;
        private boolean open = true;
        private long lastTag;
        private long failing;
        private long now;

        Model(int prefetch) throws IOException {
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
            Broker broker = stub(Broker.class);
            Publisher publisher = broker.publisher();
            doAnswer(call -> copies.add(new Copy(failing, call.getArgument(0))))
                    .when(publisher)
                    .publish(any());
            when(broker.topology().untilDurable(any())).thenReturn(Duration.ZERO);
            Attachment attachment = stub(Attachment.class);
            when(attachment.isManual()).thenReturn(true);
            doAnswer(call -> fail(call.getArgument(0))).when(queue).fail(any(), any());

            line = new Line(attachment, broker, channel, false);
            ReflectionTestUtils.setField(
                    line,
                    "gate",
                    new AckGate<Delivery>(
                            channel, false, (nanos, work) -> tasks.add(new Task(now + nanos, work)), () -> now));
            line.gate.prefetch(prefetch);
        }

        void play(Step step) {
            int choice = step.choice();
            // Any tag, also one that is settled or held: a container's cumulative ack knows nothing of those.
            long tag = lastTag - choice % Math.max(1, Math.min(lastTag, prefetch + 3));
            switch (step.move()) {
                case DELIVER -> deliver();
                case DELIVER_MANY -> IntStream.range(0, choice % 8).forEach(i -> deliver());
                case CALL -> undecided.headMap(tag, true).values().forEach(delivery -> delivery.called = true);
                case ACK, ACK_UP_TO -> {
                    boolean multiple = step.move() == Move.ACK_UP_TO;
                    handled.addAll(meant(tag, multiple).keySet());
                    meant(tag, multiple).clear();
                    line.ack(tag, multiple);
                }
                case NACK, NACK_UP_TO -> {
                    boolean multiple = step.move() == Move.NACK_UP_TO;
                    line.nack(tag, multiple, choice % 2 == 0);
                    meant(tag, multiple).clear();
                }
                case THROW -> List.copyOf(meant(tag, false).values()).forEach(this::fail);
                case CONFIRM ->
                    oneOf(copies, choice, copy -> {
                        copies.remove(copy);
                        unstored.merge(copy.tag(), -1, Integer::sum);
                        copy.parcel().stored();
                    });
                case RETURN ->
                    oneOf(copies, choice, copy -> {
                        Refusal.Kind kind = List.of(Refusal.Kind.values()).get(choice % Refusal.Kind.values().length);
                        assertThat(copy.parcel().refused(new Refusal(kind, "refused")))
                                .as("is sent again")
                                .isTrue();
                        assertThat(copy.parcel().content() != null)
                                .as("is still wanted")
                                .isEqualTo(open);
                    });
                case TICK -> now += choice * AckGate.PATIENCE_NANOS / 500;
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

        void letTimePass() {
            for (int round = 0; !tasks.isEmpty(); round++) {
                assertThat(round).as("the timer comes to rest").isLessThan(10);
                now += AckGate.PATIENCE_NANOS;
                List.copyOf(tasks).forEach(this::run);
            }
        }

        boolean isSafe(long tag) {
            return handled.contains(tag) || unstored.getOrDefault(tag, 1) == 0;
        }

        private void deliver() {
            if (open && unacked.size() < prefetch) {
                Delivery delivery = new Delivery(line, ++lastTag, queue, null);
                unacked.add(lastTag);
                undecided.put(lastTag, delivery);
                line.gate.arrived(lastTag, delivery);
            }
        }

        /** A retry has one copy, and a dead letter two. */
        private boolean fail(Delivery delivery) {
            undecided.remove(delivery.tag);
            if (!line.gate.hold(delivery.tag)) {
                assertThat(open).as("an undecided delivery can be held").isFalse();
                return false;
            }
            failing = delivery.tag;
            int count = 1 + (int) (failing % 2);
            unstored.put(failing, count);
            Handover handover = new Handover(delivery, null);
            for (int i = 0; i < count; i++) {
                handover.copy(Destination.queue("copies"), new Raw(new BasicProperties(), new byte[0]));
            }
            handover.finish();
            return true;
        }

        private boolean acked(long tag, boolean multiple) {
            requireKnown(tag);
            Set<Long> covered = unacked.subSet(multiple ? 0 : tag, true, tag, true);
            assertThat(covered).as("acked").allMatch(this::isSafe, "handled or stored");
            covered.clear();
            return true;
        }

        private boolean rejected(long tag, boolean requeue) {
            requireKnown(tag);
            assertThat(requeue).as("a reject keeps the message").isTrue();
            assertThat(handled.contains(tag) || unstored.containsKey(tag))
                    .as("a reject makes no duplicate")
                    .isFalse();
            return unacked.remove(tag);
        }

        private void requireKnown(long tag) {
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

        private static <T> T stub(Class<T> type) {
            return mock(type, withSettings().defaultAnswer(RETURNS_DEEP_STUBS));
        }
    }
}
