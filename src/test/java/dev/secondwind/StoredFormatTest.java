package dev.secondwind;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.LongString;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

/** What running systems have stored. A change that fails here breaks their upgrade. */
class StoredFormatTest extends FailureTest {

    @Test
    void queueArgumentsNeverChange() {
        app(
                        "secondwind.defaults.delays=90s",
                        "secondwind.consumers.billing.topic=orders",
                        "secondwind.consumers.audit.topic=orders",
                        "secondwind.consumers.audit.queue-type=classic")
                .start();

        String keeping = "'x-queue-type':'quorum','x-delivery-limit':2147483647";
        String safely = keeping + ",'x-dead-letter-strategy':'at-least-once','x-overflow':'reject-publish'";
        assertArguments(
                "orders.billing",
                safely + ",'x-dead-letter-exchange':'secondwind.dlx','x-dead-letter-routing-key':'orders.billing'");
        assertArguments(
                "orders.billing.retry.90s",
                safely
                        + ",'x-message-ttl':90000,'x-dead-letter-exchange':'','x-dead-letter-routing-key':'orders.billing'");
        assertArguments(
                "orders.billing.dlq",
                safely + ",'x-dead-letter-exchange':'','x-dead-letter-routing-key':'orders.billing.retry.error'");
        assertArguments(
                "orders.billing.retry.error",
                safely + ",'x-dead-letter-exchange':'','x-dead-letter-routing-key':'orders.billing.retry.saved'");
        assertArguments(
                "orders.audit",
                "'x-queue-type':'classic','x-dead-letter-exchange':'secondwind.dlx','x-dead-letter-routing-key':'orders.audit'");
        assertThat(management
                        .get("exchanges", vhost, "secondwind.dlx")
                        .path("type")
                        .asString())
                .isEqualTo("direct");
    }

    @Test
    void headersNeverChange() {
        listen(Calls.failing(), "secondwind.defaults.delays=1h", "spring.application.name=shop");
        client.publish(queue, "m");
        String time = "\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z";
        String failure = "\t" + time + "\tshop\t[^\t]+\tjava.lang.IllegalStateException\tno luck";

        GetResponse retry = client.take(queue + ".retry.1h");
        assertHeaders(retry, """
                secondwind-attempt=Integer 2
                secondwind-due=Long \\d{13}
                secondwind-exchange=
                secondwind-frame=dev.secondwind.support.Calls.+
                secondwind-history=1%2$s
                secondwind-queue=%1$s
                secondwind-routing-key=%1$s
                secondwind-since=Long \\d{13}
                """.formatted(queue, failure));

        client.publish("", queue, retry.getProps(), retry.getBody());
        assertHeaders(client.take(dlq), """
                secondwind-application=shop
                secondwind-attempt=Integer 2
                secondwind-dlq=%1$s.dlq
                secondwind-exception=java.lang.IllegalStateException
                secondwind-exchange=
                secondwind-failed-at=%3$s
                secondwind-history=1%2$s\\n2%2$s
                secondwind-host=.+
                secondwind-queue=%1$s
                secondwind-reason=exhausted
                secondwind-routing-key=%1$s
                x-exception-message=no luck
                x-exception-stacktrace=java.lang.IllegalStateException: no luck\\n\\tat (?s:.+)
                x-original-exchange=
                x-original-routingKey=%1$s
                """.formatted(queue, failure, time));
    }

    private void assertArguments(String name, String members) {
        assertThat(management.queue(vhost, name).path("arguments"))
                .as(name)
                .isEqualTo(JsonMapper.shared().readTree("{" + members.replace('\'', '"') + "}"));
    }

    /** Each line is a name and a pattern for its value, which starts with its type unless it is text. */
    private static void assertHeaders(GetResponse message, String lines) {
        Map<String, Object> headers = new HashMap<>(message.getProps().getHeaders());
        headers.remove("x-delivery-count");
        lines.lines().map(line -> line.split("=", 2)).forEach(expected -> {
            Object value = headers.remove(expected[0]);
            assertThat(value).as(expected[0]).isNotNull();
            assertThat((value instanceof LongString ? "" : value.getClass().getSimpleName() + " ") + value)
                    .matches(expected[1]);
        });
        assertThat(headers).isEmpty();
    }
}
