package dev.secondwind.manual;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.alert.webhook.Webhook;
import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.config.SecondWindProperties;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.journal.stream.JournalSettings;
import dev.secondwind.send.SenderSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.PropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.util.Assert;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Binds and checks YAML and properties snippets as start-up does. A key that starts at no root of Spring Boot's or ours
 * is taken as one of {@code secondwind.defaults}. Spring's own keys are looked up in its configuration metadata.
 */
final class SnippetBinder {

    private static final Set<String> ROOTS = Set.of("secondwind", "spring", "management", "server", "logging");

    /** The metadata of Cloud Stream leaves out its defaults and what its binders add. */
    private static final ConfigurationPropertyName CLOUD_STREAM = name("spring.cloud.stream");

    private final List<ConfigurationPropertyName> single = new ArrayList<>();
    private final List<ConfigurationPropertyName> collections = new ArrayList<>(List.of(CLOUD_STREAM));

    SnippetBinder() throws IOException {
        for (Resource file : new PathMatchingResourcePatternResolver()
                .getResources("classpath*:META-INF/spring-configuration-metadata.json")) {
            for (JsonNode property :
                    JsonMapper.shared().readTree(file.getContentAsByteArray()).path("properties")) {
                if (!property.has("deprecation")) {
                    boolean collection = property.path("type").asString("").matches("java\\.util\\..*<.*|.*\\[]");
                    (collection ? collections : single)
                            .add(name(property.path("name").asString()));
                }
            }
        }
    }

    /** Throws what start-up would throw. */
    void bind(Snippet snippet) throws IOException {
        PropertySourceLoader loader = snippet.language().equals("properties")
                ? new PropertiesPropertySourceLoader()
                : new YamlPropertySourceLoader();
        List<PropertySource<?>> documents =
                loader.load("snippet", new ByteArrayResource(snippet.code().getBytes(UTF_8)));
        Assert.notEmpty(documents, "The snippet sets nothing");
        for (PropertySource<?> document : documents) {
            Map<String, Object> values = new LinkedHashMap<>();
            for (String key : ((EnumerablePropertySource<?>) document).getPropertyNames()) {
                boolean whole = ROOTS.contains(key.split("\\.", 2)[0]);
                values.put(whole ? key : "secondwind.defaults." + key, document.getProperty(key));
            }
            values.keySet().stream()
                    .filter(key -> !key.startsWith("secondwind"))
                    .forEach(this::requireKnown);
            check(values);
        }
    }

    private void requireKnown(String key) {
        ConfigurationPropertyName name = name(key);
        Assert.isTrue(
                single.contains(name)
                        || collections.stream().anyMatch(known -> known.equals(name) || known.isAncestorOf(name)),
                key + " is unknown to Spring Boot, or deprecated");
    }

    private static void check(Map<String, Object> values) {
        // The reader supplies the address. Nothing is posted to this one, as there is no dead letter.
        values.compute(
                "secondwind.webhook.url",
                (key, url) -> url == null || url.toString().startsWith("${") ? "http://127.0.0.1/alerts" : url);
        MockEnvironment environment = new MockEnvironment();
        environment.getPropertySources().addLast(new MapPropertySource("snippet", values));
        ConsumerCatalog unused = new ConsumerCatalog(environment);
        OperationSettings.of(environment);
        SecondWindProperties properties =
                Binder.get(environment).bindOrCreate("secondwind", SecondWindProperties.class);
        SenderSettings.of(properties.sender());
        JournalSettings.of(properties.journal());
        new Webhook(properties.webhook(), new ApplicationInstance("shop", "localhost")).close();
    }

    private static ConfigurationPropertyName name(String key) {
        return ConfigurationPropertyName.adapt(key, '.');
    }
}
