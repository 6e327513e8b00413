package dev.secondwind.alert.webhook;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.secondwind.policy.Durations;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.json.JsonWriter;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** The receiver of alerts. Its URL and credentials are secrets, so nothing here passes on a text that could quote them. */
final class WebhookReceiver {

    private static final JsonWriter<Map<String, Object>> JSON = JsonWriter.standard();

    private final HttpClient http;
    private final HttpRequest.Builder template = HttpRequest.newBuilder().header("Content-Type", "application/json");
    private final Duration timeout;

    WebhookReceiver(String url, @Nullable String authorization, Duration timeout) {
        this.timeout = timeout;
        try {
            URI uri = URI.create(url.strip());
            Assert.isNull(uri.getRawUserInfo(), "The client would not send it");
            template.uri(uri).timeout(timeout);
        } catch (IllegalArgumentException quotesTheUrl) {
            throw invalid(
                    "url", "Write an http or https URL. A user and password go in secondwind.webhook.authorization");
        }
        try {
            if (StringUtils.hasText(authorization)) {
                template.header("Authorization", authorization.strip());
            }
        } catch (IllegalArgumentException quotesTheValue) {
            throw invalid("authorization", "Write one line of ASCII text, as in Bearer TOKEN");
        }
        this.http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .connectTimeout(timeout)
                .build();
    }

    /** Returns why the alert was not accepted, or null if it was. */
    @Nullable
    String post(Map<String, Object> alert) {
        HttpRequest request = template.copy()
                .POST(HttpRequest.BodyPublishers.ofString(JSON.writeToString(alert)))
                .build();
        Future<HttpResponse<Void>> response = http.sendAsync(request, HttpResponse.BodyHandlers.discarding());
        try {
            // The request's own timeout ends with the response's headers.
            int status = response.get(timeout.toMillis(), MILLISECONDS).statusCode();
            return status / 100 == 2 ? null : "it answered " + status;
        } catch (ExecutionException e) {
            return requireNonNullElse(e.getCause(), e).getClass().getName();
        } catch (TimeoutException e) {
            return "it did not answer within " + Durations.name(timeout);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return "the application is stopping";
        } finally {
            response.cancel(true);
        }
    }

    /** Not Boot's exception for an invalid property, whose report looks the value up and prints it. */
    private static IllegalArgumentException invalid(String key, String fix) {
        return new IllegalArgumentException("secondwind.webhook." + key + " is invalid. " + fix);
    }
}
