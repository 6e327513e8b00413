package dev.secondwind.ordering.sequence;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;

/** Queues with windows, and a network on which publishes, confirms and acks each take their time and can be lost. */
final class ModelBroker {

    static final class Stored<T> {
        final T content;
        int deliveries;

        Stored(T content) {
            this.content = content;
        }
    }

    static final class ModelQueue<T> {
        final ArrayDeque<Stored<T>> ready = new ArrayDeque<>();
        final List<Stored<T>> unacked = new ArrayList<>();

        /** A channel's acks arrive in order. */
        final ArrayDeque<Stored<T>> acks = new ArrayDeque<>();

        final int window;
        boolean consumed;

        ModelQueue(int window) {
            this.window = window;
        }

        void deliver(BiConsumer<Stored<T>, Runnable> consumer) {
            if (consumed && unacked.size() < window && !ready.isEmpty()) {
                Stored<T> next = ready.remove();
                unacked.add(next);
                consumer.accept(next, () -> acks.add(next));
            }
        }

        void takeAck() {
            Stored<T> acked = acks.poll();
            assertThat(acked == null || unacked.remove(acked))
                    .as("an ack is for a delivery in hand")
                    .isTrue();
        }

        void closeChannel() {
            for (int i = unacked.size() - 1; i >= 0; i--) {
                unacked.get(i).deliveries++;
                ready.addFirst(unacked.get(i));
            }
            unacked.clear();
            acks.clear();
            consumed = false;
        }

        boolean isEmpty() {
            return ready.isEmpty() && unacked.isEmpty();
        }
    }

    record Publish(WaitingBatch batch, SideQueue to, Runnable stored) {}

    final ModelQueue<KeyedMessage> queue;
    final ModelQueue<WaitingBatch> near;
    final ModelQueue<WaitingBatch> backlog;
    final List<Publish> publishes = new ArrayList<>();
    final List<Runnable> confirms = new ArrayList<>();
    long published;

    ModelBroker(SequenceLimits limits) {
        this.queue = new ModelQueue<>(limits.window());
        this.near = new ModelQueue<>(limits.nearWindow());
        this.backlog = new ModelQueue<>(limits.backlogWindow());
    }

    ModelQueue<WaitingBatch> side(SideQueue which) {
        return which == SideQueue.KEYS ? near : backlog;
    }

    /** Any of them, as one that is refused comes again after later ones. A lost confirm has it published twice. */
    void store(Random random, boolean losesConfirm) {
        if (!publishes.isEmpty()) {
            Publish next = publishes.get(random.nextInt(publishes.size()));
            side(next.to()).ready.add(new Stored<>(next.batch()));
            published++;
            if (!losesConfirm) {
                publishes.remove(next);
                confirms.add(next.stored());
            }
        }
    }

    void confirm(Random random) {
        if (!confirms.isEmpty()) {
            confirms.remove(random.nextInt(confirms.size())).run();
        }
    }

    /** Some of the dead session's publishes still arrive, at any later time. */
    void crash(Random random) {
        List.of(queue, near, backlog).forEach(ModelQueue::closeChannel);
        confirms.clear();
        publishes.removeIf(publish -> random.nextBoolean());
        publishes.replaceAll(publish -> new Publish(publish.batch(), publish.to(), () -> {}));
    }

    boolean isEmpty() {
        return queue.isEmpty() && near.isEmpty() && backlog.isEmpty() && publishes.isEmpty();
    }
}
