package dev.secondwind.topology;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import dev.secondwind.support.AmqpProxy;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What RabbitMQ 4.2.6 and 4.3 do differently when a queue is looked at. A proxy makes any version do so. */
class NewerBrokersTest extends FailureTest {

    private static final String RETRY_MIN = "x-delayed-retry-min";
    private static final String STAND_IN = "x-max-length";

    @Test
    void theLeastGrantForDeclaringIsEnough() {
        client.declare(queue);
        String own = "^" + queue + "(|\\.retry\\..*|\\.dlq|\\.hop\\..*|\\.paused)$";

        start(own, own, true);

        assertThat(awaitAlert(1).history()).hasSize(3);
        assertThat(logs.lines("Cannot")).isEmpty();
    }

    @Test
    void aQueueThatMayNotBeLookedAtIsNamedOnceAndStillGetsItsCopies() {
        listen(Calls.succeeding()).close();

        start("^$", "^" + queue + "(|\\.retry\\.error)$", false);

        assertThat(awaitAlert(1).history()).hasSize(3);
        client.awaitDepth(dlq, 1);
        Stream.of(dlq, queue + ".retry.100ms")
                .forEach(name -> assertThat(
                                logs.lines("Cannot tell whether the queue '" + name + "' exists", "ACCESS_REFUSED"))
                        .hasSize(1));
    }

    @Test
    void aSingleActiveConsumerIsFoundBehindTheArgumentsOf43() {
        client.declare(
                queue,
                Map.of(
                        Arguments.SINGLE_ACTIVE_CONSUMER,
                        true,
                        "x-delayed-retry-type",
                        "all",
                        RETRY_MIN,
                        1_000,
                        "x-delayed-retry-max",
                        5_000L,
                        "x-consumer-disconnected-timeout",
                        9_000));

        retrying().listener(queue, Calls.succeeding()).start();

        logs.await("retries in place");
    }

    @Test
    void alsoWhereAProxyGivesAnOlderArgumentSuchAName() {
        client.declare(queue, Map.of(Arguments.SINGLE_ACTIVE_CONSUMER, true, STAND_IN, 1_000));
        AmqpProxy proxy = closeAfter(new AmqpProxy(rabbit.amqpPort(), (method, channel) -> {
            if (method instanceof AMQP.Channel.Close close
                    && close.getReplyText().contains(STAND_IN)) {
                channel.toClient(new AMQP.Channel.Close.Builder()
                        .replyCode(close.getReplyCode())
                        .replyText(close.getReplyText().replace(STAND_IN, RETRY_MIN))
                        .build());
                return false;
            }
            if (method instanceof AMQP.Queue.Declare guess
                    && guess.getArguments().containsKey(RETRY_MIN)) {
                Map<String, Object> arguments = new HashMap<>(guess.getArguments());
                arguments.put(STAND_IN, arguments.remove(RETRY_MIN));
                channel.toBroker(new AMQP.Queue.Declare.Builder()
                        .queue(guess.getQueue())
                        .durable()
                        .arguments(arguments)
                        .build());
                return false;
            }
            return true;
        }));

        retrying(proxy.portProperty()).listener(queue, Calls.succeeding()).start();

        logs.await("retries in place");
    }

    @Test
    void aQueueWhoseArgumentsCannotBeReadIsNamed() {
        client.declare(queue, Map.of(Arguments.SINGLE_ACTIVE_CONSUMER, true));

        start("^" + queue + "\\..*", ".*", true);

        logs.await("Cannot read the arguments of the queue '" + queue + "'", "ACCESS_REFUSED", "Queue bean");
    }

    private void start(String configure, String read, boolean declare) {
        String user = newUser(configure, "^amq\\.default$", read);
        AmqpProxy proxy = closeAfter(new AmqpProxy(rabbit.amqpPort(), AmqpProxy.refusingLooksOutside(read)));
        retrying(
                        proxy.portProperty(),
                        "secondwind.declare=" + declare,
                        "spring.rabbitmq.username=" + user,
                        "spring.rabbitmq.password=" + user)
                .listener(queue, Calls.failing())
                .start();
        client.publish(queue, "m");
    }
}
