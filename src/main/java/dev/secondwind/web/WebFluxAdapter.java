package dev.secondwind.web;

import java.io.ByteArrayInputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.web.server.csrf.CsrfToken;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Serves the endpoints on WebFlux, off its event loop. */
public final class WebFluxAdapter {

    private static final int CHUNK_BYTES = 64 << 10;

    private WebFluxAdapter() {}

    public static HandlerMapping mapping(EndpointRouter router) {
        return new SimpleUrlHandlerMapping(router.handlers(WebFluxAdapter::handler), EndpointRouter.ORDER) {
            @Override
            public Mono<Object> getHandlerInternal(ServerWebExchange exchange) {
                ServerHttpRequest request = exchange.getRequest();
                return router.leavesToActuator(request.getPath().pathWithinApplication(), request)
                        ? Mono.empty()
                        : super.getHandlerInternal(exchange);
            }
        };
    }

    private static WebHandler handler(Function<EndpointRequest, EndpointResponse> part) {
        return exchange -> exchange.getPrincipal()
                .map(principal -> Optional.of(principal.getName()))
                .defaultIfEmpty(Optional.empty())
                // Through a future, as Reactor would interrupt the call when the client hangs up.
                .flatMap(user -> Mono.fromFuture(CompletableFuture.supplyAsync(
                        () -> part.apply(call(exchange, user.orElse(null))),
                        work -> Schedulers.boundedElastic().schedule(work))))
                .flatMap(reply -> write(reply, exchange.getResponse()));
    }

    private static EndpointRequest call(ServerWebExchange exchange, @Nullable String user) {
        ServerHttpRequest request = exchange.getRequest();
        return new EndpointRequest(
                request,
                request.getPath().pathWithinApplication(),
                request.getQueryParams(),
                () -> DataBufferUtils.subscriberInputStream(request.getBody(), 4),
                user,
                request.getRemoteAddress() == null
                        ? "an unknown address"
                        : request.getRemoteAddress().getHostString(),
                () -> csrf(exchange));
    }

    private static Mono<Void> write(EndpointResponse reply, ServerHttpResponse response) {
        response.setRawStatusCode(reply.status());
        response.getHeaders().putAll(reply.headers());
        // In one piece, or else chunked, so that no client has the whole answer before the exchange is complete.
        if (reply.body() instanceof ByteArrayInputStream whole) {
            return response.writeWith(Mono.just(response.bufferFactory().wrap(whole.readAllBytes())));
        }
        response.getHeaders().remove(HttpHeaders.CONTENT_LENGTH);
        return response.writeWith(DataBufferUtils.readInputStream(reply::body, response.bufferFactory(), CHUNK_BYTES)
                .subscribeOn(Schedulers.boundedElastic()));
    }

    /** The class is loaded only if there is a token, as Spring Security may be absent. */
    private static Map<String, String> csrf(ServerWebExchange exchange) {
        Mono<?> coming = exchange.getAttribute("org.springframework.security.web.server.csrf.CsrfToken");
        return coming != null && coming.block() instanceof CsrfToken token
                ? Map.of("header", token.getHeaderName(), "token", token.getToken())
                : Map.of();
    }
}
