package dev.secondwind;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.GetResponse;
import dev.secondwind.rig.Client;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.support.postprocessor.DelegatingDecompressingPostProcessor;
import org.springframework.amqp.support.postprocessor.GZipPostProcessor;
import org.springframework.context.annotation.Bean;

/** What a copy keeps, what it drops, and how large it grows. */
class FaithfulCopyTest extends FailureTest {

    @Test
    void hugeStackTracesOnTwentyAttemptsLeaveTheHeadersSmall() {
        StackTraceElement[] frames = new StackTraceElement[3_000];
        Arrays.fill(frames, new StackTraceElement("c".repeat(80), "method", "File.java", 1));
        Calls calls = new Calls(message -> {
            RuntimeException failure = new IllegalStateException("m".repeat(300_000));
            failure.setStackTrace(frames);
            throw failure;
        });
        listen(calls, "secondwind.defaults.delays=" + "10ms,".repeat(19));

        client.publish(queue, "m");

        assertThat(awaitAlert(1).history()).hasSize(20);
        client.awaitDepth(dlq, 1);
        assertThat(client.take(dlq).getProps().getHeaders().toString()).hasSizeLessThan(25_000);
        assertThat(calls.count()).isEqualTo(20);
    }

    @Test
    void anExceptionWithNoMessageAndACyclicCauseIsParked() {
        listen(new Calls(message -> {
            RuntimeException failure = new IllegalStateException();
            failure.initCause(new IllegalArgumentException("inner", failure));
            throw failure;
        }));

        client.publish(queue, "m");

        DeadLetter alert = awaitAlert(1);
        assertThat(alert.exceptionMessage()).isEmpty();
        assertThat(alert.stackTrace()).containsOnlyOnce("Caused by: java.lang.IllegalArgumentException: inner");
        client.awaitDepth(dlq, 1);
    }

    @Test
    void garbageHeadersGiveBoundedAttempts() {
        Calls calls = Calls.failing();
        listen(calls);

        publish(new BasicProperties.Builder(), "bare");
        publish(Client.persistent().headers(Map.of("x-death", "text")), "death");
        Map.of("text", "2", "negative", -1, "bytes", new byte[] {2}, "largest", Long.MAX_VALUE)
                .forEach((name, attempt) -> publish(
                        Client.persistent()
                                .headers(Map.of(SecondWindHeaders.ATTEMPT, attempt, SecondWindHeaders.QUEUE, queue)),
                        name));

        client.awaitDepth(dlq, 6);
        List<String> expected = new ArrayList<>(List.of("text2", "text3"));
        Stream.of("bare", "death", "negative", "bytes", "largest")
                .forEach(name -> expected.addAll(List.of(name + 1, name + 2, name + 3)));
        assertThat(calls.seen()).containsExactlyInAnyOrderElementsOf(expected);
    }

    static class Decompressing {
        @Bean
        ContainerCustomizer<SimpleMessageListenerContainer> decompress() {
            return container -> container.setAfterReceivePostProcessors(new DelegatingDecompressingPostProcessor());
        }
    }

    @Test
    void bodyPropertiesAndHeaderTypesSurviveRetryParkingAndReplay() {
        byte[] zipped = new GZipPostProcessor()
                .postProcessMessage(new Message("m".getBytes(UTF_8)))
                .getBody();
        Map<String, Object> headers = Map.of(
                "nested",
                Map.of("list", List.of(1, "two", Map.of("three", 3L))),
                "binary",
                new byte[] {-1, 0, -2},
                "long",
                "x".repeat(5_000),
                "short",
                (short) 7,
                "decimal",
                new BigDecimal("1.50"),
                "time",
                Date.from(Instant.ofEpochSecond(1_000)),
                "flag",
                true);
        BasicProperties sent = Client.persistent()
                .contentEncoding("gzip")
                .messageId("id")
                .correlationId("c")
                .replyTo("r")
                .type("t")
                .appId("a")
                .timestamp(Date.from(Instant.ofEpochSecond(2_000)))
                .headers(headers)
                .build();
        String control = unique("control");
        client.declare(control);
        client.declare(queue);
        Calls calls = Calls.failing();
        retrying().classes(Decompressing.class).listener(queue, calls).start();

        client.publish("", control, sent, zipped);
        client.publish("", queue, sent, zipped);
        replay(dlq, queue, 1);

        awaitAlert(2);
        GetResponse parked = client.take(dlq);
        BasicProperties untouched = client.take(control).getProps();
        assertThat(calls.seen()).containsExactly("m1", "m2", "m3", "m1", "m2", "m3");
        assertThat(parked.getBody()).isEqualTo(zipped);
        assertThat(parked.getProps().builder().headers(null).build())
                .isEqualTo(untouched.builder().headers(null).build());
        headers.keySet()
                .forEach(name -> assertThat(parked.getProps().getHeaders().get(name))
                        .as(name)
                        .isEqualTo(untouched.getHeaders().get(name)));
    }

    @Test
    void aCopyIsPersistentKeepsItsGivenIdAndIgnoresWhatTheListenerChanged() {
        Calls calls = Calls.failingIf(message -> {
            Arrays.fill(message.getBody(), (byte) 0);
            message.getMessageProperties().setHeader("added", 1);
            return true;
        });
        listen(calls);

        publish(new BasicProperties.Builder(), "m");

        GetResponse parked = client.take(dlq);
        assertThat(Client.text(parked)).isEqualTo("m");
        assertThat(parked.getProps().getDeliveryMode()).isEqualTo(2);
        assertThat(parked.getProps().getHeaders()).doesNotContainKeys("added", "x-death", "x-first-death-queue");
        String id = parked.getProps().getMessageId();
        assertThat(id).isNotBlank();
        assertThat(calls.messages())
                .extracting(message -> message.getMessageProperties().getMessageId())
                .containsExactly(null, id, id);
    }

    @ParameterizedTest
    @ValueSource(ints = {128_000, 130_900, 131_000})
    void headersThatFillTheFrameAreParkedAndComeBackWhole(int size) {
        String filler = "x".repeat(size);
        Calls calls = Calls.failing();
        listen(calls);

        publish(Client.persistent().headers(Map.of("big", filler)), "m");
        replay(dlq, queue, 1);

        DeadLetter alert = awaitAlert(2);
        assertThat(alert.reason()).isEqualTo("oversized");
        assertThat(alert.body()).asString(UTF_8).isEqualTo("m");
        assertThat(calls.seen()).containsExactly("m1", "m1");
        assertThat(List.of(calls.messages().get(1), alert.message()))
                .allMatch(message -> filler.equals(
                        message.getMessageProperties().getHeaders().get("big").toString()));
        assertThat(Client.text(client.take(dlq))).endsWith("m");
    }

    @Test
    void aRetryPastTheExpirationIsParkedAndNoDeadLetterExpires() {
        Calls calls = Calls.failing();
        listen(calls, "secondwind.defaults.delays=2s");

        publish(Client.persistent().expiration("1500"), "short");
        publish(Client.persistent().expiration("5000"), "long");

        awaitAlert(2);
        assertThat(calls.seen()).containsExactly("short1", "long1", "long2");
        assertThat(alerts).extracting(DeadLetter::reason).containsExactly("expired", "exhausted");
        List<GetResponse> parked = client.take(dlq, 2);
        assertThat(parked).allMatch(letter -> letter.getProps().getExpiration() == null);
        assertThat(parked)
                .extracting(letter -> Client.header(letter, "secondwind-expiration"))
                .containsExactly("1500", "5000");
    }

    @Test
    void aForeignUserIdAndACcAreKeptButNotActedOnAgain() {
        String user = newUser(".*", ".*", ".*");
        String cc = unique("cc");
        client.declare(cc);
        Calls calls = Calls.failing();
        listen(calls);

        closeAfter(new Client(rabbit.amqpPort(), vhost, user, user))
                .publish(
                        "",
                        queue,
                        Client.persistent()
                                .userId(user)
                                .headers(Map.of("CC", List.of(cc)))
                                .build(),
                        new byte[1]);
        replay(dlq, queue, 1);

        awaitAlert(2);
        GetResponse parked = client.take(dlq);
        assertThat(calls.count()).isEqualTo(6);
        assertThat(Client.header(parked, "secondwind-user-id")).isEqualTo(user);
        assertThat(Client.header(parked, "secondwind-cc")).contains(cc);
        assertThat(client.depth(cc)).isOne();
    }

    @Test
    void aDeadLetterOutlivesThirtyLooks() {
        listen(Calls.failing(), "secondwind.defaults.delays=none");
        client.publish(queue, "m");

        for (int look = 0; look < 30; look++) {
            await().until(() -> client.call(channel -> channel.basicGet(dlq, false)) != null);
        }

        assertThat(Client.text(client.take(dlq))).isEqualTo("m");
    }
}
