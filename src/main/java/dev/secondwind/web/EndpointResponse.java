package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.operations.export.TemporaryFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ContentDisposition;
import org.springframework.http.HttpHeaders;
import tools.jackson.databind.json.JsonMapper;

/** An answer, for either web stack. Whoever sends it closes the body. */
record EndpointResponse(int status, HttpHeaders headers, InputStream body) {

    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
                    + "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

    static EndpointResponse of(int status, String type, byte[] body) {
        return of(status, type, new ByteArrayInputStream(body), body.length);
    }

    static EndpointResponse json(Object value) {
        return json(200, value);
    }

    static EndpointResponse error(int status, @Nullable String message) {
        return json(status, Map.of("status", status, "message", requireNonNullElse(message, "")));
    }

    static EndpointResponse download(String name, String type, TemporaryFile.Content source) throws IOException {
        Path file = TemporaryFile.of(source).file();
        long length = Files.size(file);
        EndpointResponse reply = of(200, type, Files.newInputStream(file, StandardOpenOption.DELETE_ON_CLOSE), length);
        reply.headers.setContentDisposition(ContentDisposition.attachment()
                .filename(name.replaceAll("[^\\w.-]", "_"))
                .build());
        return reply;
    }

    private static EndpointResponse json(int status, Object value) {
        return of(status, "application/json", JsonMapper.shared().writeValueAsBytes(value));
    }

    private static EndpointResponse of(int status, String type, InputStream body, long length) {
        HttpHeaders headers = new HttpHeaders();
        headers.set(HttpHeaders.CONTENT_TYPE, type);
        headers.setContentLength(length);
        headers.setCacheControl("no-store");
        headers.set("Content-Security-Policy", POLICY);
        headers.set("X-Content-Type-Options", "nosniff");
        headers.set("Referrer-Policy", "same-origin");
        headers.set("Cross-Origin-Resource-Policy", "same-origin");
        return new EndpointResponse(status, headers, body);
    }
}
