package dev.secondwind.topology;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Method;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.topology.Declaration.OfExchange;
import dev.secondwind.topology.Declaration.OfQueue;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Asks about many queues and exchanges in one round trip. A passive declare with {@code nowait} gets no answer unless it
 * fails, and the broker only looks the name up, where it would otherwise ask the queue's leader for its counts.
 */
final class ExistenceCheck {

    /** Small enough not to delay the acks on the same connection, and to go through singly if one is missing. */
    private static final int BATCH = 100;

    private ExistenceCheck() {}

    /** Those that are sure to exist. One that is missing or forbidden takes its whole batch out of the result. */
    static Set<Declaration> present(AdminChannels admin, List<Declaration> queuesAndExchanges) throws IOException {
        Set<Declaration> present = new HashSet<>();
        for (int from = 0; from < queuesAndExchanges.size(); from += BATCH) {
            List<Declaration> batch =
                    queuesAndExchanges.subList(from, Math.min(queuesAndExchanges.size(), from + BATCH));
            if (admin.attempt(channel -> ask(channel, batch)) == null) {
                present.addAll(batch);
            }
        }
        return present;
    }

    /** A channel works in order, so the answer to the last is one for all. */
    private static void ask(Channel channel, List<Declaration> batch) throws IOException {
        int last = batch.size() - 1;
        for (Declaration part : batch.subList(0, last)) {
            channel.asyncRpc(passiveDeclare(part, true));
        }
        channel.rpc(passiveDeclare(batch.get(last), false));
    }

    private static Method passiveDeclare(Declaration part, boolean nowait) {
        return part instanceof OfQueue queue
                ? new AMQP.Queue.Declare.Builder()
                        .queue(queue.name())
                        .passive()
                        .nowait(nowait)
                        .build()
                : new AMQP.Exchange.Declare.Builder()
                        .exchange(((OfExchange) part).name())
                        .passive()
                        .nowait(nowait)
                        .build();
    }
}
