package dev.secondwind.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * The management plugin's HTTP API. Its statistics (message counts, connections, channels) lag by up to five seconds,
 * so wait for them.
 */
public final class Management {

    private static final JsonMapper JSON = JsonMapper.shared();
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String AUTHORIZATION =
            "Basic " + Base64.getEncoder().encodeToString((Rabbit.USER + ":" + Rabbit.PASSWORD).getBytes(UTF_8));

    private final URI base;

    public Management(URI base) {
        this.base = base;
    }

    /** Creates a virtual host that the default user may do anything in. */
    public void createVhost(String vhost) {
        put(Map.of(), "vhosts", vhost);
        permit(vhost, Rabbit.USER, ".*", ".*", ".*");
    }

    public void deleteVhost(String vhost) {
        delete("vhosts", vhost);
    }

    public void createUser(String user, String password) {
        put(Map.of("password", password, "tags", ""), "users", user);
    }

    public void deleteUser(String user) {
        delete("users", user);
    }

    public void permit(String vhost, String user, String configure, String write, String read) {
        put(Map.of("configure", configure, "write", write, "read", read), "permissions", vhost, user);
    }

    /** Sets a policy on the queues and exchanges whose names match. */
    public void setPolicy(String vhost, String name, String pattern, Map<String, ?> definition) {
        put(Map.of("pattern", pattern, "definition", definition, "apply-to", "all"), "policies", vhost, name);
    }

    public void deletePolicy(String vhost, String name) {
        delete("policies", vhost, name);
    }

    public JsonNode queue(String vhost, String queue) {
        return get("queues", vhost, queue);
    }

    public List<String> queueNames(String vhost) {
        return list("queues", vhost).stream()
                .map(queue -> queue.path("name").asString())
                .toList();
    }

    public List<JsonNode> connections(String vhost) {
        return list("vhosts", vhost, "connections");
    }

    public List<JsonNode> channels(String vhost) {
        return list("vhosts", vhost, "channels");
    }

    public void closeConnection(String name) {
        delete("connections", name);
    }

    /** Submits the UI's "Move messages" form. Like the UI, it returns before the messages have moved. */
    public void moveMessages(String vhost, String from, String to) {
        String uri = "amqp:///" + encode(vhost);
        Map<String, Object> shovel = Map.of(
                "src-uri",
                uri,
                "src-queue",
                from,
                "src-protocol",
                "amqp091",
                "src-prefetch-count",
                1000,
                "src-delete-after",
                "queue-length",
                "dest-protocol",
                "amqp091",
                "dest-uri",
                uri,
                "dest-queue",
                to,
                "dest-add-forward-headers",
                false,
                "ack-mode",
                "on-confirm");
        put(Map.of("value", shovel), "parameters", "shovel", vhost, "Move from " + from);
    }

    /** Whether a move is still under way: its shovel deletes itself at the end. */
    public boolean isMoving(String vhost) {
        return !list("parameters", "shovel", vhost).isEmpty();
    }

    public List<JsonNode> list(String... path) {
        return get(path).valueStream().toList();
    }

    /** Reads any resource below /api, given as its unencoded path segments. */
    public JsonNode get(String... path) {
        return JSON.readTree(send(request(path).GET()));
    }

    public void put(Object body, String... path) {
        send(request(path).PUT(BodyPublishers.ofString(JSON.writeValueAsString(body))));
    }

    public void delete(String... path) {
        send(request(path).DELETE());
    }

    private HttpRequest.Builder request(String... path) {
        String encoded = Stream.of(path).map(Management::encode).collect(Collectors.joining("/"));
        return HttpRequest.newBuilder(base.resolve("api/" + encoded))
                .timeout(Duration.ofMinutes(1))
                .header("Authorization", AUTHORIZATION)
                .header("Content-Type", "application/json");
    }

    private static String send(HttpRequest.Builder request) {
        HttpResponse<String> response = Unchecked.get(() -> HTTP.send(request.build(), BodyHandlers.ofString()));
        if (response.statusCode() >= 300) {
            throw new IllegalStateException(
                    "%s answered %d: %s".formatted(response.request(), response.statusCode(), response.body()));
        }
        return response.body();
    }

    private static String encode(String segment) {
        return URLEncoder.encode(segment, UTF_8).replace("+", "%20");
    }
}
