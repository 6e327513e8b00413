package dev.secondwind.operations;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** An export or an import in a temporary file that only this user can read, so that no client's pace holds a queue. */
public record Spool(Path file) implements AutoCloseable {

    public interface Source {
        void writeTo(OutputStream out) throws IOException;
    }

    public static Spool of(Source source) throws IOException {
        Spool spool = new Spool(Files.createTempFile("secondwind-", ".tmp"));
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(spool.file))) {
            source.writeTo(out);
        } catch (IOException | RuntimeException e) {
            spool.close();
            throw e;
        }
        return spool;
    }

    @Override
    public void close() throws IOException {
        Files.deleteIfExists(file);
    }
}
