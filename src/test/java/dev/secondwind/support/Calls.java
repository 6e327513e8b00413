package dev.secondwind.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.rig.Waiting;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageListener;

/** A listener that records each call before it runs the given body. */
public final class Calls implements MessageListener {

    private final List<Message> messages = new CopyOnWriteArrayList<>();
    private final List<String> seen = new CopyOnWriteArrayList<>();
    private final Consumer<Message> body;

    public Calls(Consumer<Message> body) {
        this.body = body;
    }

    public static Calls succeeding() {
        return failingIf(message -> false);
    }

    public static Calls failing() {
        return failingIf(message -> true);
    }

    public static Calls failingIf(Predicate<Message> fails) {
        return new Calls(message -> {
            if (fails.test(message)) {
                throw new IllegalStateException("no luck");
            }
        });
    }

    public static String text(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    public static int attempt(Message message) {
        return message.getMessageProperties().<Integer>getHeader(SecondWindHeaders.ATTEMPT);
    }

    @Override
    public void onMessage(Message message) {
        seen.add(text(message) + message.getMessageProperties().getHeader(SecondWindHeaders.ATTEMPT));
        messages.add(message);
        body.accept(message);
    }

    public List<Message> messages() {
        return List.copyOf(messages);
    }

    /** Each call as its body and its attempt, such as "order2". */
    public List<String> seen() {
        return List.copyOf(seen);
    }

    public int count() {
        return messages.size();
    }

    public void awaitCount(int atLeast) {
        Waiting.await(atLeast + " calls").until(this::count, count -> count >= atLeast);
    }
}
