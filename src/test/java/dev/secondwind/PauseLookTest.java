package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Rabbit;
import dev.secondwind.support.AmqpProxy;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.concurrent.atomic.AtomicBoolean;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.AmqpTimeoutException;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.aop.framework.ProxyFactory;

/** How an instance finds out that a queue is paused. */
class PauseLookTest extends FailureTest {

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void pausesWorkWithTheLeastPermissionsAndARefusedLookIsReported(boolean markerGranted) {
        String running = queue + ".b";
        client.declare(queue);
        client.declare(running);
        client.declare(queue + ".paused");
        String own =
                "^" + queue + "(\\.b)?(|\\.retry\\..*|\\.dlq|\\.hop\\..*" + (markerGranted ? "|\\.paused" : "") + ")$";
        String user = newUser(own, "^amq\\.default$", own);
        AmqpProxy proxy = closeAfter(new AmqpProxy(rabbit.amqpPort(), AmqpProxy.refusingLooksOutside(own)));

        retrying(proxy.portProperty(), "spring.rabbitmq.username=" + user, "spring.rabbitmq.password=" + user)
                .listener(queue, Calls.succeeding())
                .listener(running, Calls.succeeding())
                .start();

        await().until(() -> client.consumers(running) == 1);
        assertThat(client.consumers(queue)).isZero();
        assertThat(logs.messages("paused by an operator"))
                .singleElement()
                .asString()
                .startsWith("'" + queue + "'");
        assertThat(logs.lines("marks a pause", "Grant the read permission")).hasSize(markerGranted ? 0 : 2);
        client.awaitDepth(queue + ".paused", 0);
    }

    @Test
    void aLookThatFailsIsRepeated() {
        CachingConnectionFactory factory = new CachingConnectionFactory(Rabbit.HOST, rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        closeAfter(factory::destroy);
        AtomicBoolean failNextLook = new AtomicBoolean();
        ProxyFactory flaky = new ProxyFactory(ConnectionFactory.class, (MethodInterceptor) call -> {
            if (call.getMethod().getName().equals("createConnection")
                    && Thread.currentThread().getName().startsWith("secondwind-pauses")
                    && failNextLook.getAndSet(false)) {
                throw new AmqpTimeoutException("no connection to spare");
            }
            return call.proceed();
        });
        flaky.setTarget(factory);
        client.declare(queue);
        retrying().beans(flaky.getProxy()).listener(queue, Calls.succeeding()).start();
        var operator = app("secondwind.dead-letters.queues=" + queue).start();
        await().until(() -> client.consumers(queue) == 1);

        failNextLook.set(true);
        operator.getBean(DeadLetterOperations.class).pause(queue, "test");

        await().until(() -> client.consumers(queue) == 0);
        assertThat(failNextLook).isFalse();
        logs.await("Cannot tell whether", "no connection to spare");
    }
}
