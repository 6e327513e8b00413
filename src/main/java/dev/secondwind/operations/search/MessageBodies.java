package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.envelope.RawMessage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A body as bytes that a person could read. */
public final class MessageBodies {

    private static final int MAX_INFLATED_BYTES = 4 << 20;

    private MessageBodies() {}

    static boolean isCompressed(RawMessage message) {
        String encoding = message.properties().getContentEncoding();
        return encoding != null && encoding.startsWith("gzip");
    }

    /** Inflated up to a limit, if it is gzip. */
    static byte[] plain(RawMessage message) {
        if (!isCompressed(message)) {
            return message.body();
        }
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(message.body()))) {
            return in.readNBytes(MAX_INFLATED_BYTES);
        } catch (IOException e) {
            return message.body();
        }
    }

    /** The byte order, if this is UTF-16 text that starts with a byte order mark or with two ASCII characters. */
    static @Nullable Charset utf16(byte[] bytes) {
        for (Charset charset : List.of(UTF_16BE, UTF_16LE)) {
            String start = new String(bytes, 0, Math.min(4, bytes.length), charset);
            if (start.startsWith("\uFEFF") || start.chars().allMatch(c -> c < 128)) {
                String text = new String(bytes, charset);
                boolean exact = Arrays.equals(text.getBytes(charset), bytes);
                return exact && text(text.getBytes(UTF_8)) != null ? charset : null;
            }
        }
        return null;
    }

    /** Null unless the bytes are UTF-8 with no control characters but tabs and line breaks. */
    public static @Nullable String text(byte[] bytes) {
        for (byte b : bytes) {
            if (b >= 0 && b < ' ' && b != '\t' && b != '\n' && b != '\r') {
                return null;
            }
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            return null;
        }
    }
}
