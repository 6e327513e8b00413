package dev.secondwind.flow;

import dev.secondwind.ack.ContainerState;
import dev.secondwind.flow.Window.Sizing;
import dev.secondwind.internals.Internals;
import dev.secondwind.queue.CoveredQueue;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;

/** Whether the user chose a container's prefetch, and the window that follows from that and the kind of listener. */
public final class Prefetch {

    /**
     * What a container is given where the user has chosen none, so that any later choice shows, even of the default. It
     * also makes the container's buffer large enough for the widest window. The broker never sees it.
     */
    public static final int UNCHOSEN = Window.WIDEST + 1;

    private static final int SPRINGS_DEFAULT = AbstractMessageListenerContainer.DEFAULT_PREFETCH_COUNT;

    /** Enough in hand that each consumer finds a key that no other has. */
    private static final int MESSAGES_PER_KEY = 16;

    /** Who chose the prefetch that a container comes with. */
    public enum Choice {
        NONE,
        USERS,
        UNKNOWN
    }

    private final AbstractMessageListenerContainer container;
    private final ContainerState state;

    /** The container's default, where the user is known to have left it; otherwise 0. */
    private final int unchosen;

    private final boolean chosen;

    public Prefetch(AbstractMessageListenerContainer container, ContainerState state, Choice choice) {
        this.state = state;
        this.container = container;
        this.unchosen = choice == Choice.NONE ? of(container) : 0;
        this.chosen = choice == Choice.USERS;
        if (choice == Choice.NONE) {
            container.setPrefetchCount(UNCHOSEN);
        }
    }

    /** Runs the user's customizer, and tells whether it left the container's prefetch alone. */
    public static boolean isLeftAlone(AbstractMessageListenerContainer container, Runnable customizer) {
        int before = of(container);
        container.setPrefetchCount(UNCHOSEN);
        customizer.run();
        return restore(container, before);
    }

    /** Takes the marker off a container, and tells whether it still had it. */
    public static boolean restore(AbstractMessageListenerContainer container, int prefetch) {
        boolean marked = of(container) == UNCHOSEN;
        if (marked) {
            container.setPrefetchCount(prefetch);
        }
        return marked;
    }

    /** For a container that turns out to consume past the gate. */
    public void restore() {
        if (unchosen > 0) {
            restore(container, unchosen);
        }
    }

    /** What the container would have asked the broker for without us. */
    public int real(int asked) {
        return isUnchosen(asked) ? Math.max(unchosen, state.messagesPerAck()) : asked;
    }

    /** @param asked what the container passed to {@code basicQos} */
    Window window(CoveredQueue queue, int asked, boolean exclusive) {
        int usual = real(asked);
        if (queue.isOrdered()) {
            // The broker counts a delivery for each message in hand, and an ordered one cannot be replaced by a copy.
            // Nor can the window vary: a message that is given back goes behind those that were given back before.
            int safe = Math.max(queue.settings().orderedPrefetch(), state.messagesPerAck());
            int allowed = usual == 0 || isUnchosen(asked) ? safe : Math.min(usual, safe);
            return Window.fixed(queue.counts().areKept() ? allowed : usual);
        }
        if (usual == 0 || exclusive || !queue.allowsNewSubscriptions() || !isPlain()) {
            return Window.fixed(usual);
        }
        if (isUnchosen(asked)) {
            // A direct container's messages wait inside the client, where a burst of large ones cannot be turned away.
            int most = container instanceof SimpleMessageListenerContainer ? Window.WIDEST : SPRINGS_DEFAULT;
            return new Window(Sizing.MEASURED, usual, queue.hasPriorities() ? usual : most);
        }
        // A container that the application built itself cannot tell a chosen default from none, so it is never widened.
        boolean unknown = unchosen == 0 && !chosen && usual == SPRINGS_DEFAULT;
        return new Window(unknown ? Sizing.MEASURED : Sizing.PINNED, usual, usual);
    }

    /**
     * The window of an {@code ordered-by} queue. It never varies: the next consumer has to take all that this one gives
     * back at once, as a message that is given back goes behind those that were given back before.
     */
    public int keyedWindow(int asked, int parallelKeys) {
        if (isUnchosen(asked)) {
            return Math.min(Window.WIDEST, Math.max(SPRINGS_DEFAULT, MESSAGES_PER_KEY * parallelKeys));
        }
        return asked == 0 ? Window.WIDEST : asked;
    }

    private boolean isUnchosen(int asked) {
        return asked == UNCHOSEN && unchosen > 0;
    }

    /** Whether each message is finished, and acked, when the listener returns. */
    private boolean isPlain() {
        return !state.isManual() && state.messagesPerAck() == 1 && !Internals.GLOBAL_QOS.<Boolean>get(container);
    }

    private static int of(AbstractMessageListenerContainer container) {
        return Internals.PREFETCH_COUNT.<Integer>get(container);
    }
}
