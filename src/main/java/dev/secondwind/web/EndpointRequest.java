package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.PathContainer;
import org.springframework.web.server.ResponseStatusException;

/**
 * A request, from either web stack.
 *
 * @param path within the application
 * @param user the authenticated user, if there is one
 * @param csrf asks Spring Security for its header's name and a token; empty where it is not in use
 */
record EndpointRequest(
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

    /** Browsers say where a request comes from, and no page can change that. Other clients say nothing, and pass. */
    void requireSameOrigin() {
        String site = request.getHeaders().getFirst("Sec-Fetch-Site");
        String origin = request.getHeaders().getOrigin();
        boolean same = site != null
                ? site.equals("same-origin") || site.equals("none")
                : origin == null || isOwn(origin, request.getURI());
        if (!same) {
            throw new ResponseStatusException(
                    HttpStatus.FORBIDDEN,
                    "The request comes from a page of another origin. Behind a proxy, pass on the Host header or set server.forward-headers-strategy");
        }
    }

    private static boolean isOwn(String origin, URI own) {
        String authority = origin.substring(origin.indexOf("//") + 1).replaceFirst("^/", "");
        String ours = requireNonNullElse(own.getRawAuthority(), "");
        return authority.equalsIgnoreCase(ours) || authority.equalsIgnoreCase(ours.replaceFirst(":(80|443)$", ""));
    }
}
