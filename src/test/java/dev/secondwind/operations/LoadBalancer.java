package dev.secondwind.operations;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.secondwind.rig.Unchecked;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;

/** Sends HTTP requests to a test's applications in turn. */
final class LoadBalancer implements AutoCloseable {

    private static final Set<String> PER_CONNECTION =
            Set.of("host", "connection", "content-length", "transfer-encoding");

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, Integer> turns = new ConcurrentHashMap<>();
    private final HttpServer server;
    private final List<String> targets;

    LoadBalancer(List<String> targets) throws IOException {
        this.targets = targets;
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", this::forward);
        server.setExecutor(threads);
        server.start();
    }

    String address() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    private void forward(HttpExchange exchange) throws IOException {
        try (exchange) {
            HttpRequest.Builder request = HttpRequest.newBuilder(
                            URI.create(next(exchange.getRequestURI().getPath()) + exchange.getRequestURI()))
                    .method(
                            exchange.getRequestMethod(),
                            HttpRequest.BodyPublishers.ofByteArray(
                                    exchange.getRequestBody().readAllBytes()));
            copy(exchange.getRequestHeaders(), request::header);
            HttpResponse<byte[]> response =
                    Unchecked.get(() -> client.send(request.build(), HttpResponse.BodyHandlers.ofByteArray()));
            copy(response.headers().map(), exchange.getResponseHeaders()::add);
            exchange.sendResponseHeaders(response.statusCode(), 0);
            exchange.getResponseBody().write(response.body());
        }
    }

    /** Each kind of poll takes its own turns, so that no two steps of the user in a row meet the same application. */
    private String next(String path) {
        String kind = List.of("/jobs", "/snapshots", "/secondwind").stream()
                .filter(path::contains)
                .findFirst()
                .orElse(path.endsWith("/deadletters") ? "counts" : "steps");
        return targets.get(turns.merge(kind, 1, Integer::sum) % targets.size());
    }

    private static void copy(Map<String, List<String>> headers, BiConsumer<String, String> to) {
        headers.forEach((name, values) -> {
            if (!PER_CONNECTION.contains(name.toLowerCase(Locale.ROOT))) {
                values.forEach(value -> to.accept(name, value));
            }
        });
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }
}
