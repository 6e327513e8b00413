package dev.secondwind.operations.browse;

import dev.secondwind.broker.Broker;
import dev.secondwind.broker.ConfirmedPublishes;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.envelope.OperatorCopier;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.operations.browse.CopyFile.Copy;
import dev.secondwind.publish.Destination;
import dev.secondwind.publish.Refusal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A quorum queue counts each message that a browser gives back, and deletes it past a delivery limit, which a policy can
 * set unseen. So a message that has been looked at a few times is not given back: it is replaced by a confirmed copy,
 * whose count starts again. All that follow it in the pass are replaced too, which keeps their order.
 *
 * <p>The copies wait until the pass ends. A full queue then has room for them, as held messages do not count toward
 * its length. Used by one thread, for one pass.
 */
final class FreshCopies implements AutoCloseable {

    /** Not the queue's own channel, where the copies would wait behind dead letters that a full queue refuses. */
    private static final String COPIES = "secondwind.copies";

    private static final int MAX_FILE_BYTES = 256 << 20;
    private static final int MAX_IN_FLIGHT = 1_000;
    private static final int MAX_BYTES_IN_FLIGHT = 12 << 20;

    private final Broker broker;
    private final String queue;
    private final long afterLooks;
    private final OperatorCopier copier;
    private @Nullable CopyFile file;
    private long dueAtBytes = MAX_FILE_BYTES;
    private boolean begun;
    private boolean fileFailed;
    private long stored;
    private @Nullable String trouble;

    FreshCopies(Broker broker, String queue, long afterLooks) {
        this.broker = broker;
        this.queue = queue;
        this.afterLooks = afterLooks;
        this.copier = new OperatorCopier(queue, queue, broker.factory().getUsername());
    }

    /** Why no copy could be made now, or null. It publishes a message that reaches no queue. */
    static @Nullable String obstacle(Broker broker) {
        try {
            new CopyFile().close();
        } catch (IOException e) {
            return "there is no room for a temporary file (%s)".formatted(e);
        }
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        publishes.add(
                new Destination("", "secondwind.nowhere." + UUID.randomUUID(), COPIES),
                new ControlMessage("check", Map.of()).raw());
        String unanswered =
                publishes.await(() -> publishes.isOverdue() || broker.troubles().containsKey(COPIES));
        Refusal refusal = publishes.refusal();
        return refusal == null ? unanswered : refusal.kind() == Refusal.Kind.UNROUTABLE ? null : refusal.detail();
    }

    /** Told of each message that the browser leaves in the queue, in their order. */
    void consider(int channel, long tag, StoredMessage message) {
        begun |= message.looks() >= afterLooks;
        if (begun && !fileFailed) {
            try {
                add(new Copy(channel, tag, copier.whole(message)));
            } catch (IOException e) {
                giveUp(e);
            }
        }
    }

    /** Whether the file has grown so large that the copies should not wait for the end. */
    boolean isDue() {
        return file != null && file.bytes() >= dueAtBytes && dueAtBytes < Integer.MAX_VALUE;
    }

    boolean hasWaiting() {
        return file != null && !fileFailed;
    }

    /** Why some message was not replaced, or null. */
    @Nullable
    String trouble() {
        return trouble;
    }

    /** Whether the next pass would fail in the same way, although {@link #obstacle} sees nothing. */
    boolean isStuck() {
        return fileFailed || (stored == 0 && hasWaiting());
    }

    long stored() {
        return stored;
    }

    /**
     * Publishes the waiting copies. Those that a full queue refuses wait on.
     *
     * @param remove acks the originals of confirmed copies: a channel's index, and ascending tags
     */
    void store(BiConsumer<Integer, List<Long>> remove) {
        if (file == null || fileFailed) {
            return;
        }
        try (CopyFile waiting = file) {
            file = null;
            trouble = null;
            while (waiting.count() > 0 && trouble == null) {
                storeSome(waiting, remove);
            }
            while (waiting.count() > 0 && hasWaiting()) {
                add(waiting.next());
            }
        } catch (IOException e) {
            giveUp(e);
        }
        dueAtBytes = (file == null ? 0L : file.bytes()) + MAX_FILE_BYTES;
    }

    @Override
    public void close() throws IOException {
        if (file != null) {
            file.close();
        }
    }

    private void storeSome(CopyFile waiting, BiConsumer<Integer, List<Long>> remove) throws IOException {
        ConfirmedPublishes publishes = new ConfirmedPublishes(broker);
        List<Copy> copies = new ArrayList<>();
        List<BooleanSupplier> confirmed = new ArrayList<>();
        for (long bytes = 0; waiting.count() > 0 && copies.size() < MAX_IN_FLIGHT && bytes < MAX_BYTES_IN_FLIGHT; ) {
            Copy copy = waiting.next();
            bytes += copy.content().body().length;
            copies.add(copy);
            confirmed.add(publishes.add(new Destination("", queue, COPIES), copy.content()));
        }
        String failure = publishes.await();
        Refusal refusal = publishes.refusal();
        trouble = refusal == null ? failure : refusal.detail();
        // After any other failure a copy may have been stored, and a second try would duplicate it.
        boolean full = refusal != null && refusal.kind() == Refusal.Kind.NACKED && !publishes.isOpen();
        Map<Integer, List<Long>> originals = new TreeMap<>();
        for (int i = 0; i < copies.size(); i++) {
            Copy copy = copies.get(i);
            if (confirmed.get(i).getAsBoolean()) {
                originals
                        .computeIfAbsent(copy.channel(), key -> new ArrayList<>())
                        .add(copy.tag());
                stored++;
            } else if (full) {
                add(copy);
            }
        }
        originals.forEach(remove);
    }

    private void add(Copy copy) throws IOException {
        if (file == null) {
            file = new CopyFile();
        }
        file.add(copy);
    }

    /** The file may end in half a copy, so nothing more is written to it or read from it. */
    private void giveUp(IOException failure) {
        fileFailed = true;
        trouble = "their temporary file failed (%s)".formatted(failure);
    }
}
