package dev.secondwind.operations.export;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** An export or an import in a temporary file that only this user can read, so that no client's pace holds a queue. */
public record TemporaryFile(Path file) implements AutoCloseable {

    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    public static TemporaryFile of(Content content) throws IOException {
        TemporaryFile temporary = new TemporaryFile(Files.createTempFile("secondwind-", ".tmp"));
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(temporary.file))) {
            content.writeTo(out);
        } catch (IOException | RuntimeException e) {
            temporary.close();
            throw e;
        }
        return temporary;
    }

    @Override
    public void close() throws IOException {
        Files.deleteIfExists(file);
    }
}
