package dev.secondwind.web;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.SnapshotExpiredException;
import dev.secondwind.actuate.ConsoleEndpoint;
import dev.secondwind.actuate.DeadLettersEndpoint;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.envelope.StackTraces;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpRequest;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Answers under the paths of those of our endpoints that Actuator exposes, and nowhere else. Calls block. */
public final class EndpointRouter {

    /** Just before Actuator's own mapping. */
    static final int ORDER = -101;

    private static final EndpointId DATA = EndpointId.of(DeadLettersEndpoint.ID);
    private static final EndpointId CONSOLE = EndpointId.of(ConsoleEndpoint.ID);
    private static final EndpointId JOURNAL = EndpointId.of("messages");

    /** A POST that changes nothing. From its answer the page learns whether the user's POSTs get past Spring Security. */
    private static final List<String> ACCESS_CHECK = List.of("-", "access");

    private interface PathHandler {
        EndpointResponse answer(EndpointRequest call, List<String> path) throws Exception;
    }

    private final Map<String, Function<EndpointRequest, EndpointResponse>> mounts = new HashMap<>();
    private final List<String> hosts;
    private final @Nullable PathPattern journal;

    public EndpointRouter(
            DeadLetterOperations operations,
            PathMappedEndpoints endpoints,
            EndpointAccessResolver access,
            List<String> hosts,
            ApplicationInstance instance) {
        this.hosts = hosts;
        Predicate<EndpointId> unrestricted = id -> access.accessFor(id, Access.NONE) == Access.UNRESTRICTED;
        DeadLettersApi api = new DeadLettersApi(operations, unrestricted.test(DATA));
        mount(endpoints.getPath(DATA), (call, path) -> {
            if (!call.request().getMethod().equals(HttpMethod.POST)) {
                return api.get(reading(call), path);
            }
            return path.equals(ACCESS_CHECK) && api.writable() ? EndpointResponse.json(Map.of()) : api.post(call, path);
        });

        String journalPath = endpoints.getPath(JOURNAL);
        this.journal = journalPath == null ? null : PathPatternParser.defaultInstance.parse(journalPath + "/**");
        mount(journalPath, (call, path) -> foreignHost());

        String root = endpoints.getRootPath(CONSOLE);
        if (root != null) {
            List<String> segments = segments(root);
            Map<String, Object> session = new HashMap<>(Map.of(
                    "application",
                    instance.application(),
                    "writable",
                    unrestricted.test(DATA) && unrestricted.test(CONSOLE)));
            for (EndpointId id : List.of(DATA, JOURNAL)) {
                String other = endpoints.getRootPath(id);
                if (other != null) {
                    session.put(id.toString(), "../".repeat(segments.size() - 1) + String.join("/", segments(other)));
                }
            }
            ConsolePage page = new ConsolePage(segments.get(segments.size() - 1), session);
            mount(endpoints.getPath(CONSOLE), (call, path) -> page.get(reading(call), path));
        }
    }

    /** A handler for each path pattern. */
    <T> Map<String, T> handlers(Function<Function<EndpointRequest, EndpointResponse>, T> adapter) {
        Map<String, T> handlers = new HashMap<>();
        mounts.forEach((pattern, handler) -> handlers.put(pattern, adapter.apply(handler)));
        return handlers;
    }

    /** Actuator answers for the journal by itself. We only turn away those who call it by a foreign name. */
    boolean leavesToActuator(PathContainer path, HttpRequest request) {
        return journal != null && journal.matches(path) && isOwnHost(request);
    }

    /** Without a login, any site could otherwise point its own name at this address and read on. */
    private boolean isOwnHost(HttpRequest request) {
        return hosts.isEmpty()
                || hosts.stream()
                        .anyMatch(own -> own.equalsIgnoreCase(request.getURI().getHost()));
    }

    private static EndpointResponse foreignHost() {
        return EndpointResponse.error(403, "This host name is not among secondwind.dead-letters.hosts");
    }

    private void mount(@Nullable String path, PathHandler handler) {
        if (path != null) {
            int depth = segments(path).size();
            mounts.put(path + "/**", call -> answer(handler, call, depth));
        }
    }

    private EndpointResponse answer(PathHandler handler, EndpointRequest call, int depth) {
        try {
            if (!isOwnHost(call.request())) {
                return foreignHost();
            }
            if (call.request().getHeaders().getOrigin() != null) {
                call.requireSameOrigin();
            }
            List<String> segments = call.segments();
            return handler.answer(call, segments.subList(depth, segments.size()));
        } catch (ResponseStatusException e) {
            return EndpointResponse.error(e.getStatusCode().value(), e.getReason());
        } catch (IllegalArgumentException e) {
            return EndpointResponse.error(400, e.getMessage());
        } catch (SnapshotExpiredException e) {
            return EndpointResponse.error(410, e.getMessage());
        } catch (NoSuchElementException e) {
            return EndpointResponse.error(404, e.getMessage());
        } catch (IllegalStateException e) {
            return EndpointResponse.error(409, e.getMessage());
        } catch (AmqpException e) {
            return EndpointResponse.error(
                    503, "The broker failed: " + StackTraces.headline(NestedExceptionUtils.getMostSpecificCause(e)));
        } catch (Exception e) {
            LogFactory.getLog(EndpointRouter.class).error("Could not answer a request", e);
            return EndpointResponse.error(500, "The application failed, and its log says why");
        }
    }

    private static EndpointRequest reading(EndpointRequest call) {
        if (!Set.of(HttpMethod.GET, HttpMethod.HEAD).contains(call.request().getMethod())) {
            throw new ResponseStatusException(HttpStatus.METHOD_NOT_ALLOWED, "Use GET to look and POST to change");
        }
        return call;
    }

    private static List<String> segments(String path) {
        return List.of(StringUtils.tokenizeToStringArray(path, "/"));
    }
}
