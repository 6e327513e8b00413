package dev.secondwind.operations.snapshot;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * The masked texts of a snapshot: first written, then read. Up to 1 MiB stays in memory. More goes to a temporary file
 * that loses its name at once, so that it is gone when it is closed or the process dies. It is no {@code FileChannel},
 * which one interrupted request would close for all.
 */
final class SnapshotFile implements AutoCloseable {

    static final int BUFFER_BYTES = 1 << 20;

    private final ByteBudget disk;
    private final long room;
    private ByteBuffer buffer = ByteBuffer.allocate(16 << 10);
    private @Nullable RandomAccessFile file;

    /** Set where the system does not delete an open file. */
    private @Nullable File undeleted;

    private volatile long written;
    private volatile boolean closed;

    SnapshotFile(ByteBudget disk) {
        this.disk = disk;
        this.room = Math.min(disk.limit(), new File(System.getProperty("java.io.tmpdir")).getUsableSpace() / 2);
    }

    long length() {
        return written + buffer.position();
    }

    long diskBytes() {
        return written;
    }

    long heapBytes() {
        return buffer.capacity();
    }

    /** How long it may become. */
    long room() {
        return room;
    }

    boolean isOpen() {
        return !closed;
    }

    /** @throws IOException also when there is no room */
    void append(int mostBytes, Consumer<ByteBuffer> writer) throws IOException {
        if (buffer.position() > 0 && buffer.position() + mostBytes > BUFFER_BYTES) {
            flush();
        }
        if (buffer.remaining() < mostBytes) {
            int capacity = Math.max(buffer.position() + mostBytes, Math.min(BUFFER_BYTES, 4 * buffer.capacity()));
            buffer = ByteBuffer.allocate(capacity).put(buffer.flip());
        }
        writer.accept(buffer);
    }

    void finish() throws IOException {
        if (file != null || buffer.position() > BUFFER_BYTES) {
            flush();
        }
        buffer = ByteBuffer.wrap(Arrays.copyOf(buffer.array(), buffer.position()))
                .position(buffer.position());
    }

    synchronized void read(long offset, byte[] into, int length) throws IOException {
        if (file == null) {
            System.arraycopy(buffer.array(), (int) offset, into, 0, length);
        } else {
            file.seek(offset);
            file.readFully(into, 0, length);
        }
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        disk.release(written);
        try {
            if (file != null) {
                file.close();
            }
            if (undeleted != null) {
                Files.delete(undeleted.toPath());
            }
        } catch (IOException e) {
            LogFactory.getLog(SnapshotFile.class).warn("Could not remove the temporary file of a snapshot", e);
        }
    }

    private synchronized void flush() throws IOException {
        if (file == null) {
            File named = Files.createTempFile("secondwind-snapshot-", ".tmp").toFile();
            undeleted = named;
            file = new RandomAccessFile(named, "rw");
            undeleted = named.delete() ? null : named;
        }
        int bytes = buffer.position();
        if (written + bytes > room || !disk.take(bytes)) {
            throw new IOException(
                    "it would pass secondwind.dead-letters.snapshot-disk, or take half of the free space in java.io.tmpdir");
        }
        written += bytes;
        file.write(buffer.array(), 0, bytes);
        buffer.clear();
    }
}
