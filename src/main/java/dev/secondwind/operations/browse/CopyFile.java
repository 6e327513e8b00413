package dev.secondwind.operations.browse;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.RawMessage;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/** Copies that wait to be published, in a temporary file that only this user can read. First written, then read once. */
final class CopyFile implements AutoCloseable {

    /** @param channel the index of the channel that holds the original under this delivery tag */
    record Copy(int channel, long tag, RawMessage content) {}

    private final SeekableByteChannel file;
    private final DataOutputStream out;
    private @Nullable DataInputStream in;
    private long unread;

    CopyFile() throws IOException {
        this.file = Files.newByteChannel(
                Files.createTempFile("secondwind-", ".tmp"),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
        this.out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file), 1 << 16));
    }

    void add(Copy copy) throws IOException {
        RawMessage content = copy.content();
        out.writeInt(copy.channel());
        out.writeLong(copy.tag());
        out.write(content.properties().toFrame(0, content.body().length).getPayload());
        out.write(content.body());
        unread++;
    }

    long count() {
        return unread;
    }

    /** About; it stops growing at 2 GiB. */
    int bytes() {
        return out.size();
    }

    Copy next() throws IOException {
        if (in == null) {
            out.flush();
            in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0)), 1 << 16));
        }
        int channel = in.readInt();
        long tag = in.readLong();
        // The frame begins with a class id, which the client's reader leaves to its caller.
        in.skipNBytes(Short.BYTES);
        BasicProperties properties = new BasicProperties(in);
        unread--;
        return new Copy(channel, tag, new RawMessage(properties, in.readNBytes((int) properties.getBodySize())));
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
