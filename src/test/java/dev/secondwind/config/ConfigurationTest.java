package dev.secondwind.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.secondwind.rig.Unchecked;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.ClassPathResource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Configuration as people type it. */
class ConfigurationTest {

    /** @param variables each is NAME=value */
    private static ConsumerCatalog read(String yaml, String... variables) {
        StandardEnvironment environment = new StandardEnvironment();
        String name = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        environment
                .getPropertySources()
                .replace(
                        name,
                        new SystemEnvironmentPropertySource(
                                name,
                                Stream.of(variables)
                                        .map(pair -> pair.split("=", 2))
                                        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]))));
        Unchecked.get(() -> new YamlPropertySourceLoader()
                        .load("yaml", new ByteArrayResource(("secondwind: " + yaml).getBytes(UTF_8))))
                .forEach(environment.getPropertySources()::addLast);
        return new ConsumerCatalog(environment);
    }

    private static String delays(ConsumerCatalog catalog, String queue) {
        return catalog.settings(queue).schedule().toString();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "5s,1m",
                "5s, 1m",
                "5S, 1M",
                "PT5S, PT1M",
                "pt5s, pt1m",
                "5 s , 1 m",
                "5000ms, 60s",
                "5s, 1m,",
                "[5s, 1m]",
                "5s,\u00a01m",
                "5\u00a0s, 1m",
                "['5s, 1m']",
                "' 5s,1m '",
                "\n      - 5s\n      - 1m",
                ">\n      5s,\n      1m"
            })
    void delaysCanBeSpeltInManyWays(String typed) {
        assertThat(delays(read("\n  defaults:\n    delays: " + typed), "q")).isEqualTo("5s, 1m");
    }

    @Test
    void aConsumerOverridesOnlyTheKeysThatItSets() {
        ConsumerCatalog catalog = read(
                "{defaults: {delays: '1s, 2s', ordered: true}, consumers: {a: {queue: qa, delays: 3s}, b: {queue: qb}}}");

        assertThat(Stream.of("qa", "qb", "other").map(queue -> delays(catalog, queue)))
                .containsExactly("3s", "1s, 2s", "1s, 2s");
        assertThat(catalog.settings("qa").ordered()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"{}", "", "{defaults: , consumers: }", "{defaults: {breaker: , in-process: }}"})
    void emptySectionsMeanTheDefaults(String yaml) {
        assertThat(delays(read(yaml, "SECONDWIND_PORT=tcp://127.0.0.1:80"), "q"))
                .isEqualTo("5s, 10s, 20s");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "order-billing",
                "orderBilling",
                "order_billing",
                "OrderBilling",
                "billing2",
                "2024",
                "'[eu.billing]'"
            })
    void aConsumersNameIsItsGroupAsTyped(String name) {
        ConsumerCatalog catalog =
                read("{consumers: {%s: {topic: orders, routingKeys: 'a.*, b.#', delays: 1s}}}".formatted(name));

        String queue = "orders." + name.replaceAll("['\\[\\]]", "");
        assertThat(catalog.entries()).extracting(ConsumerEntry::queue).containsExactly(queue);
        assertThat(catalog.subscription(queue).routingKeys()).containsExactly("a.*", "b.#");
        assertThat(delays(catalog, queue)).isEqualTo("1s");
    }

    @ParameterizedTest
    @CsvSource({
        "order-billing, ORDERBILLING_ROUTINGKEYS",
        "order-billing, ORDER_BILLING_ROUTING_KEYS",
        "order-billing, ORDERBILLING_ROUTINGKEYS_0",
        "orderBilling, ORDERBILLING_ROUTINGKEYS",
        "billing, BILLING_ROUTING_KEYS"
    })
    void aVariableOverridesTheFileInEitherSpelling(String name, String variable) {
        ConsumerCatalog catalog = read(
                "{consumers: {%s: {topic: orders, routing-keys: old}}}".formatted(name),
                "SECONDWIND_CONSUMERS_" + variable + "=new");

        assertThat(catalog.subscriptions()).singleElement().satisfies(subscription -> {
            assertThat(subscription.queue()).isEqualTo("orders." + name);
            assertThat(subscription.routingKeys()).containsExactly("new");
        });
    }

    @ParameterizedTest
    @CsvSource({
        "order-billing, ORDERBILLING_ROUTING_KEYS",
        "order-billing, ORDER_BILLING_ROUTINGKEYS",
        "orderBilling, ORDER_BILLING_ROUTING_KEYS"
    })
    void aVariableThatBootWouldIgnoreIsRefusedWithItsRightName(String name, String variable) {
        assertThatThrownBy(() -> read(
                        "{consumers: {%s: {topic: orders}}}".formatted(name),
                        "SECONDWIND_CONSUMERS_" + variable + "=new"))
                .hasMessageEndingWith("Name it SECONDWIND_CONSUMERS_ORDERBILLING_ROUTINGKEYS");
    }

    @Test
    void variablesAloneCanDefineAConsumer() {
        ConsumerCatalog catalog = read(
                "{}",
                "SECONDWIND_CONSUMERS_ORDER_BILLING_TOPIC=orders",
                "SECONDWIND_DEFAULTS_DELAYS=1s, 2s",
                "SECONDWIND_DECLARE=false");

        assertThat(catalog.entries()).extracting(ConsumerEntry::queue).containsExactly("orders.order-billing");
        assertThat(delays(catalog, "orders.order-billing")).isEqualTo("1s, 2s");
        assertThat(catalog.declares()).isFalse();
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments("defaults: {delays: 5}", "secondwind.defaults.delays", "has no unit"),
                arguments("defaults: {delays: [5s, 10]}", "secondwind.defaults.delays", "'10' has no unit"),
                arguments("defaults: {delays: -5s}", "secondwind.defaults.delays", "negative"),
                arguments("defaults: {delays: 1.5s}", "secondwind.defaults.delays", "whole number"),
                arguments("defaults: {delays: '1,5s'}", "secondwind.defaults.delays", "has no unit"),
                arguments("defaults: {delays: 5 seconds}", "secondwind.defaults.delays", "as in 500ms"),
                arguments("defaults: {delays: 5s; 10s}", "secondwind.defaults.delays", "not a duration"),
                arguments("defaults: {delays: 46d}", "secondwind.defaults.delays", "45d"),
                arguments(
                        "defaults: {delays: 999999999999999999d}", "secondwind.defaults.delays", "999999999999999999d"),
                arguments("defaults: {delays: 500us}", "secondwind.defaults.delays", "whole milliseconds"),
                arguments("defaults: {delays: ''}", "secondwind.defaults.delays", "write none"),
                arguments("defaults: {dealys: 5s}", "secondwind.defaults.dealys", "Did you mean delays"),
                arguments("defaults: {ordered: maybe}", "secondwind.defaults.ordered", "maybe"),
                arguments("defaults: {topic: t}", "secondwind.defaults.topic", "no such property"),
                arguments("defaults: {queue-type: stream}", "secondwind.defaults.queue-type", "quorum or classic"),
                arguments("defaults: {delay-queue: '<q>.wait'}", "secondwind.defaults.delay-queue", "<queue>"),
                arguments(
                        "defaults: {return-routing-key: k}",
                        "secondwind.defaults.return-routing-key",
                        "return-exchange"),
                arguments("consumer: {a: {topic: t}}", "secondwind.consumer", "Did you mean consumers"),
                arguments("delays: 5s", "secondwind.delays", "defaults"),
                arguments("consumers: {topic: t}", "secondwind.consumers.topic", "needs a name"),
                arguments("consumers: [{topic: t}]", "secondwind.consumers", "needs a name"),
                arguments("consumers: {a: }", "secondwind.consumers.a", "neither topic nor queue"),
                arguments(
                        "consumers: {a: {topic: t, dealys: 5s}}",
                        "secondwind.consumers.a.dealys",
                        "Did you mean delays"),
                arguments("consumers: {a: {topic: t, queue: q}}", "secondwind.consumers.a.queue", "is set too"),
                arguments(
                        "consumers: {a: {topic: t, routing-keys: [a, '']}}",
                        "secondwind.consumers.a.routing-keys",
                        "quotes"),
                arguments("consumers: {a: {topic: t, routing-keys: }}", "secondwind.consumers.a.routing-keys", "'#'"),
                arguments("consumers: {a: {topic: amq.t}}", "secondwind.consumers.a.topic", "Choose another"),
                arguments(
                        "consumers: {a: {queue: q, routing-keys: k}}",
                        "secondwind.consumers.a.routing-keys",
                        "Use topic"),
                arguments("consumers: {a: {queue: q}, b: {queue: q}}", "secondwind.consumers.b", "Merge the two"),
                arguments(
                        "consumers: {a: {queue: q, dead-letter-queue: q}}",
                        "secondwind.consumers.a",
                        "names of their own"),
                arguments(
                        "consumers: {a: {queue: " + "é".repeat(128) + "}}",
                        "secondwind.consumers.a.queue",
                        "256 bytes"),
                arguments("consumers: {a: {queue: " + "q".repeat(250) + "}}", "secondwind.consumers.a", "Shorten"));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void aMistakeIsNamedWithItsFix(String yaml, String property, String fix) {
        assertThatThrownBy(() -> read("{" + yaml + "}"))
                .satisfies(refusal -> assertThat(refusal.getMessage()
                                + NestedExceptionUtils.getMostSpecificCause(refusal)
                                        .getMessage())
                        .contains(property, fix));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SECONDWIND_DEFAULTS_DEALYS=5s",
                "SECONDWIND_CONSUMERS_BILLING_DEALYS=5s",
                "SECONDWIND_CONSUMERS_ORDER_BILLING_DEALYS=5s"
            })
    void aMisspeltVariableIsRefused(String variable) {
        assertThatThrownBy(() -> read("{}", variable)).hasMessageContainingAll("dealys", "Did you mean delays");
    }

    @Test
    void theWebhooksSecretsAreNotInItsText() {
        assertThat(new WebhookProperties("https://example.com/s3cret", "Bearer s3cret", "1s", "1m", "5s", false))
                .asString()
                .doesNotContain("s3cret");
    }

    @Test
    void everyPropertyIsDescribedForIdes() throws IOException {
        JsonNode metadata = JsonMapper.shared()
                .readTree(new ClassPathResource("META-INF/spring-configuration-metadata.json").getContentAsByteArray());
        Map<String, JsonNode> properties = metadata.path("properties")
                .valueStream()
                .collect(Collectors.toMap(property -> property.path("name").asString(), property -> property));

        assertThat(properties)
                .containsKeys(
                        "secondwind.enabled",
                        "secondwind.declare",
                        "secondwind.consumers",
                        "secondwind.defaults.ordered");
        assertThat(ConsumerProperties.ENTRY_ONLY)
                .map(name -> "secondwind.defaults." + DataObjectPropertyName.toDashedForm(name))
                .doesNotContainAnyElementsOf(properties.keySet());
        assertThat(properties)
                .allSatisfy((name, property) ->
                        assertThat(property.has("description")).as(name).isTrue());
        assertThat(delays(
                        read("{defaults: {delays: %s}}"
                                .formatted(properties
                                        .get("secondwind.defaults.delays")
                                        .path("defaultValue"))),
                        "q"))
                .isEqualTo(delays(read("{}"), "q"));
    }
}
