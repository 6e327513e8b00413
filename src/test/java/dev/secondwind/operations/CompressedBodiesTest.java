package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterJob.Request;
import dev.secondwind.DeadLetterJob.State;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.rig.Client;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.support.postprocessor.GZipPostProcessor;

class CompressedBodiesTest extends OperatorTest {

    /** As a Spring producer sends it. Returns the bytes on the wire. */
    private byte[] publishCompressed(String to, String id, String text) {
        MessageProperties properties = new MessageProperties();
        properties.setContentEncoding("UTF-8");
        Message message = new GZipPostProcessor().postProcessMessage(new Message(text.getBytes(UTF_8), properties));
        publish(to, id, message.getMessageProperties().getContentEncoding(), message.getBody());
        return message.getBody();
    }

    private void publish(String to, String id, String encoding, byte[] body) {
        client.publish(
                "",
                to,
                Client.persistent().messageId(id).contentEncoding(encoding).build(),
                body);
    }

    private List<String> found(DeadLetterOperations operations, String text) {
        return search(operations, Selection.containing(text)).messages().stream()
                .map(Row::id)
                .toList();
    }

    @Test
    void aGzipBodyIsSearchedAndShownWithoutItsSecretsAndReplayedAsItWas() {
        DeadLetterOperations operations = operations(consumer());
        String body = "{\"customer\":\"Zoë\",\"password\":\"hunter2\"}";
        byte[] sent = publishCompressed(queue, "wanted", body);
        publishCompressed(queue, "other", "{\"customer\":\"Max\"}");
        client.awaitDepth(dlq, 2);
        listener.broken = false;

        assertThat(found(operations, "zoË")).containsExactly("wanted");
        assertThat(found(operations, "hunter")).isEmpty();
        Detail detail = operations.message(queue, "wanted");
        assertThat(List.of(detail.body(), detail.message().preview())).containsOnly(body.replace("hunter2", "******"));
        assertThat(detail)
                .extracting(Detail::bodyFormat, Detail::bodyBytes, Detail::editable)
                .containsExactly("json", sent.length, false);

        assertEnded(
                run(
                        operations,
                        Request.of(Action.REPLAY, Selection.ofIds("wanted")).withBody("{}")),
                State.FAILED,
                0);
        assertEnded(run(operations, Request.of(Action.REPLAY, Selection.containing("Zoë"))), State.DONE, 1);
        await().until(() -> listener.messages.size() == 3);
        assertThat(listener.messages.get(2).getBody()).isEqualTo(sent);
        assertThat(listener.messages.get(2).getMessageProperties().getContentEncoding())
                .startsWith("gzip");
        assertThat(drain(dlq)).containsExactly("other");
    }

    @Test
    void onlyTheFirstFourMebibytesAreSearchedAndWhatIsNotGzipAfterAllIsTakenAsItIs() {
        fill(0);
        byte[] whole = publishCompressed(dlq, "long", " ".repeat((4 << 20) - "inside".length()) + "inside" + "outside");
        publish(dlq, "cut", "gzip", Arrays.copyOf(whole, 20));
        publish(dlq, "mislabelled", "gzip", "plain words".getBytes(UTF_8));
        DeadLetterOperations operations = operations(onlooker());

        assertThat(found(operations, "inside")).containsExactly("long");
        assertThat(found(operations, "outside")).isEmpty();
        assertThat(found(operations, "plain words")).containsExactly("mislabelled");
        assertThat(operations.message(queue, "long").truncated()).isTrue();
        assertThat(operations.message(queue, "cut").body()).startsWith("1f8b").hasSize(40);
    }
}
