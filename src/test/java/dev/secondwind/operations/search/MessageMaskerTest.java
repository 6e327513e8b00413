package dev.secondwind.operations.search;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetterPage.Detail;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.mask.Secrets;
import java.nio.charset.Charset;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MessageMaskerTest {

    @ParameterizedTest
    @ValueSource(strings = {"UTF-16", "UTF-16BE", "UTF-16LE", "x-UTF-16LE-BOM"})
    void aUtf16BodyIsMaskedInItsPreviewAndItsHex(Charset charset) {
        byte[] body = "{\"password\":\"Тhunter2\",\"n\":1}".getBytes(charset);
        StoredMessage message = new StoredMessage(new RawMessage(new BasicProperties(), body));

        Detail detail = new MessageMasker(new Secrets(List.of())).detail(message, 1, false);

        String masked = "{\"password\":\"******\",\"n\":1}";
        assertThat(new String(HexFormat.of().parseHex(detail.body()), charset)).isEqualTo(masked);
        assertThat(detail.message().preview()).endsWith(masked);
        assertThat(detail.editable()).isFalse();
    }
}
