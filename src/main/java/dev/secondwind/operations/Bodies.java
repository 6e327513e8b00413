package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.envelope.Raw;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A body as bytes that a person could read. */
final class Bodies {

    private static final int MOST_INFLATED_BYTES = 4 << 20;

    private Bodies() {}

    static boolean isCompressed(Raw message) {
        String encoding = message.properties().getContentEncoding();
        return encoding != null && encoding.startsWith("gzip");
    }

    /** Inflated up to a limit, if it is gzip. */
    static byte[] plain(Raw message) {
        if (!isCompressed(message)) {
            return message.body();
        }
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(message.body()))) {
            return in.readNBytes(MOST_INFLATED_BYTES);
        } catch (IOException e) {
            return message.body();
        }
    }

    /** Null unless the bytes are UTF-8 with no control characters but tabs and line breaks. */
    static @Nullable String text(byte[] bytes) {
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
