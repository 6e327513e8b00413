package dev.secondwind.listeners;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetter;
import dev.secondwind.rig.Client;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.listener.adapter.ReplyPostProcessor;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.context.annotation.Bean;
import org.springframework.util.Assert;

class ReplyTest extends ListenerTest {

    private final String replies = queue + ".replies";

    class Plain {
        @RabbitListener(queues = "${test.queue}")
        Object on(String text) {
            calls.add(text);
            return text.equals("unconvertible") ? new Object() : "secret reply";
        }
    }

    class Async {
        @RabbitListener(queues = "${test.queue}")
        CompletableFuture<Object> on(String text) {
            return CompletableFuture.supplyAsync(() -> new Plain().on(text));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "false,no address,",
        "false,unconvertible,somewhere",
        "false,no exchange,missing/key",
        "true,no address,",
        "true,no exchange,missing/key"
    })
    void workWhoseReplyCanNeverBeSentIsDoneOnceAndParked(boolean async, String text, @Nullable String replyTo) {
        start(
                async ? new Async() : new Plain(),
                "secondwind.defaults.in-process.attempts=2",
                "secondwind.defaults.retry-on=java.lang.Exception");

        request(text, replyTo);

        DeadLetter letter = awaitAlert();
        assertThat(letter.reason()).isEqualTo("fatal");
        assertThat(letter.exceptionMessage()).contains("work was done");
        assertSettled(1);
        assertThat(calls).containsExactly(text);
        assertThat(logs.lines("secret reply")).isEmpty();
    }

    class Batches {
        @RabbitListener(queues = "${test.queue}", batch = "true")
        int on(List<String> texts) {
            calls.addAll(texts);
            return texts.size();
        }
    }

    @Test
    void aBatchWhoseListenerReturnsAValueIsDoneOnce() {
        start(
                new Batches(),
                "spring.rabbitmq.listener.simple.consumer-batch-enabled=true",
                "spring.rabbitmq.listener.simple.batch-size=2");

        publish("a", "b");

        assertThat(awaitAlerts(2)).allMatch(letter -> letter.exceptionMessage().contains("work was done"));
        assertThat(calls).containsExactly("a", "b");
    }

    class Processed {
        @RabbitListener(queues = "${test.queue}", replyPostProcessor = "flaky")
        String on(String text) {
            calls.add(text);
            return "done";
        }
    }

    @Test
    void aReplyThatFailsForAMomentIsSentWithoutRepeatingTheWork() {
        client.declare(replies);
        client.declareExchange("answers", "direct");
        client.bind(replies, "answers", "key");
        AtomicInteger tries = new AtomicInteger();
        ReplyPostProcessor flaky = (request, reply) -> {
            Assert.state(tries.incrementAndGet() > 2, "not yet");
            return reply;
        };
        start(application().bean("flaky", flaky).beans(new Processed()));

        request("m", "answers/key");

        assertThat(Client.text(client.take(replies))).isEqualTo("done");
        assertSettled(0);
        assertThat(calls).containsExactly("m");
    }

    class Sending {
        @RabbitListener(queues = "${test.queue}")
        String on(String text) {
            RabbitTemplate template = context.getBean(RabbitTemplate.class);
            template.setChannelTransacted(true);
            template.convertAndSend(replies, "work");
            return "done";
        }
    }

    static class Transacted {
        @Bean
        ContainerCustomizer<SimpleMessageListenerContainer> transacted() {
            return container -> container.setChannelTransacted(true);
        }
    }

    @Test
    void theTransactionOfWorkThatIsSaidToBeDoneCommits() {
        client.declare(replies);
        start(application().classes(Transacted.class).beans(new Sending()));

        request("m", null);

        assertThat(awaitAlert().exceptionMessage()).contains("work was done");
        assertThat(Client.text(client.take(replies))).isEqualTo("work");
        assertSettled(1);
    }

    static class Reporting {
        @RabbitListener(queues = "${test.queue}", returnExceptions = "true")
        String on(String text) {
            throw new IllegalStateException("no luck");
        }
    }

    @Test
    void aFailureThatCannotBeReportedToTheCallerIsRetriedAsItself() {
        start(new Reporting());

        request("m", null);

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("no luck");
        assertThat(awaitAlert().history()).hasSize(3);
    }

    private void request(String text, @Nullable String replyTo) {
        client.publish(
                "",
                queue,
                Client.persistent().contentType("text/plain").replyTo(replyTo).build(),
                text.getBytes(UTF_8));
    }
}
