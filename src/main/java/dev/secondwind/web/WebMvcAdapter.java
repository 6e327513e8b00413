package dev.secondwind.web;

import jakarta.servlet.http.HttpServletRequest;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.ServletServerHttpRequest;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.HttpRequestHandler;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.SimpleUrlHandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;

/** Serves the endpoints on Spring MVC. */
public final class WebMvcAdapter {

    private WebMvcAdapter() {}

    public static HandlerMapping mapping(EndpointRouter router) {
        return new SimpleUrlHandlerMapping(router.handlers(WebMvcAdapter::handler), EndpointRouter.ORDER) {
            @Override
            protected @Nullable Object getHandlerInternal(HttpServletRequest request) throws Exception {
                return router.leavesToActuator(path(request), new ServletServerHttpRequest(request))
                        ? null
                        : super.getHandlerInternal(request);
            }
        };
    }

    private static HttpRequestHandler handler(Function<EndpointRequest, EndpointResponse> part) {
        return (request, response) -> {
            Map<String, List<String>> query = new HashMap<>();
            request.getParameterMap().forEach((name, values) -> query.put(name, List.of(values)));
            EndpointResponse reply = part.apply(new EndpointRequest(
                    new ServletServerHttpRequest(request),
                    path(request),
                    query,
                    request::getInputStream,
                    request.getRemoteUser(),
                    request.getRemoteAddr(),
                    () -> csrf(request)));
            try (InputStream body = reply.body()) {
                response.setStatus(reply.status());
                reply.headers().toSingleValueMap().forEach(response::setHeader);
                body.transferTo(response.getOutputStream());
            }
        };
    }

    private static PathContainer path(HttpServletRequest request) {
        return ServletRequestPathUtils.getParsedRequestPath(request).pathWithinApplication();
    }

    /** The class is loaded only if there is a token, as Spring Security may be absent. */
    private static Map<String, String> csrf(HttpServletRequest request) {
        Object found = request.getAttribute("org.springframework.security.web.csrf.CsrfToken");
        return found != null && found instanceof CsrfToken token
                ? Map.of("header", token.getHeaderName(), "token", token.getToken())
                : Map.of();
    }
}
