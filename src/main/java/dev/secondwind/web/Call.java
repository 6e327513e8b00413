package dev.secondwind.web;

import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;
import org.springframework.http.server.PathContainer;

/**
 * A request, from either web stack.
 *
 * @param path within the application
 * @param user the authenticated user, if there is one
 * @param csrf asks Spring Security for its header's name and a token; empty where it is not in use
 */
record Call(
        HttpRequest request,
        PathContainer path,
        Map<String, List<String>> query,
        Callable<InputStream> body,
        @Nullable String user,
        String address,
        Supplier<Map<String, String>> csrf) {

    String who() {
        return user != null ? user : "anonymous at " + address;
    }

    List<String> segments() {
        return path.elements().stream()
                .filter(PathContainer.PathSegment.class::isInstance)
                .map(segment -> ((PathContainer.PathSegment) segment).valueToMatch())
                .toList();
    }
}
