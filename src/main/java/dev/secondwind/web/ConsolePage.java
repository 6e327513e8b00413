package dev.secondwind.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import org.springframework.core.io.ClassPathResource;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.HtmlUtils;

/**
 * The console's files. Every address in them is relative, so that it works behind any prefix or proxy.
 *
 * @param name the last segment of the console's path
 * @param session what the page needs to know about this application
 */
record ConsolePage(String name, Map<String, Object> session) {

    private static final Map<String, String> TYPES =
            Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

    EndpointResponse get(EndpointRequest call, List<String> path) throws IOException {
        if (path.isEmpty() && call.path().value().endsWith("/")) {
            EndpointResponse redirect = EndpointResponse.of(302, "text/plain", new byte[0]);
            redirect.headers().set(HttpHeaders.LOCATION, "../" + name);
            return redirect;
        } else if (path.isEmpty()) {
            String page = file("index.html").getContentAsString(UTF_8).replace("{console}", HtmlUtils.htmlEscape(name));
            return EndpointResponse.of(200, "text/html;charset=UTF-8", page.getBytes(UTF_8));
        }
        String file = String.join("/", path);
        if (file.equals("session")) {
            Map<String, Object> all = new HashMap<>(session);
            all.put("csrf", call.csrf().get());
            all.put("user", requireNonNullElse(call.user(), ""));
            return EndpointResponse.json(all);
        }
        String type = TYPES.get(file.substring(file.indexOf('.') + 1));
        if (type == null || !file.matches("[a-z]+\\.[a-z]+") || !file(file).exists()) {
            throw new NoSuchElementException("The console has no such file");
        }
        return EndpointResponse.of(200, type + ";charset=UTF-8", file(file).getContentAsByteArray());
    }

    private static ClassPathResource file(String name) {
        return new ClassPathResource("console/" + name, ConsolePage.class);
    }
}
