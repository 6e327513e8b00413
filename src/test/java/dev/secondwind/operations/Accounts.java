package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageListener;

/** A listener for a queue that is ordered by account. A message's id and body are its account, a dash and a number. */
final class Accounts implements MessageListener {

    static final String ORDERED = "secondwind.defaults.ordered-by=account";
    static final String HOLD = "secondwind.defaults.after-parking=hold";

    final List<String> handled = new CopyOnWriteArrayList<>();
    volatile Predicate<String> fails = id -> id.endsWith("-0");
    volatile Consumer<String> work = id -> {};

    static void send(Client client, String queue, String... ids) {
        client.publish(
                "",
                queue,
                ids.length,
                i -> Client.persistent()
                        .messageId(ids[i])
                        .headers(Map.of("account", ids[i].split("-", -1)[0]))
                        .build(),
                i -> ids[i].getBytes(UTF_8));
    }

    static String[] ids(String account, int count) {
        return IntStream.range(0, count).mapToObj(i -> account + "-" + i).toArray(String[]::new);
    }

    @Override
    public void onMessage(Message message) {
        String id = Calls.text(message).strip();
        work.accept(id);
        if (fails.test(id)) {
            throw new IllegalStateException("cannot book " + id + " with password=hunter2");
        }
        handled.add(id);
    }

    List<String> handled(String account) {
        return handled.stream().filter(id -> id.startsWith(account + "-")).toList();
    }
}
