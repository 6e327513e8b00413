package dev.secondwind.operations;

import dev.secondwind.rig.Unchecked;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A client of a test's own application, with cookies. Headers are given as name, value, name, value. */
record Http(String base, HttpClient client) {

    static final String[] OPEN = {
        "server.address=127.0.0.1",
        "server.port=0",
        "server.shutdown=immediate",
        "management.endpoints.web.exposure.include=*",
        "management.endpoint.deadletters.access=unrestricted",
        "management.endpoint.secondwind.access=unrestricted"
    };

    record Answer(int status, String text, java.net.http.HttpHeaders headers) {
        JsonNode json() {
            return JsonMapper.shared().readTree(text);
        }
    }

    Http(String base) {
        this(
                base,
                HttpClient.newBuilder()
                        .version(HttpClient.Version.HTTP_1_1)
                        .cookieHandler(new CookieManager())
                        .build());
    }

    static Http of(ConfigurableApplicationContext context, String prefix) {
        Environment environment = context.getEnvironment();
        return at(
                environment.getProperty("local.management.port", environment.getProperty("local.server.port")), prefix);
    }

    static Http at(String port, String prefix) {
        return new Http("http://127.0.0.1:" + port + prefix);
    }

    Answer get(String path, String... headers) {
        return send(HttpRequest.newBuilder(URI.create(base + path)), headers);
    }

    Answer post(String path, String body, String... headers) {
        return send(
                HttpRequest.newBuilder(URI.create(base + path))
                        .header("Content-Type", "application/json")
                        .POST(HttpRequest.BodyPublishers.ofString(body)),
                headers);
    }

    private Answer send(HttpRequest.Builder request, String... headers) {
        for (int i = 0; i < headers.length; i += 2) {
            request.setHeader(headers[i], headers[i + 1]);
        }
        HttpResponse<String> response =
                Unchecked.get(() -> client.send(request.build(), HttpResponse.BodyHandlers.ofString()));
        return new Answer(response.statusCode(), response.body(), response.headers());
    }
}
