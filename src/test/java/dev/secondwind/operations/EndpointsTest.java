package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.security.config.Customizer.withDefaults;

import dev.secondwind.rig.App;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.MapReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import tools.jackson.databind.JsonNode;

/** The HTTP face, on both web stacks. */
@Isolated("A management port runs on Netty's global event loops, which any application that closes shuts down")
class EndpointsTest extends OperatorTest {

    private static final String DISCARD = "{\"action\":\"discard\"}";

    private static UserDetails operator() {
        return User.withUsername("ada")
                .password("{noop}lovelace")
                .roles("OPERATOR")
                .build();
    }

    @EnableWebSecurity
    @Configuration(proxyBeanMethods = false)
    static class MvcSecurity {
        @Bean
        SecurityFilterChain operators(HttpSecurity http) {
            return http.securityMatcher("/actuator/**")
                    .authorizeHttpRequests(requests -> requests.anyRequest().hasRole("OPERATOR"))
                    .httpBasic(withDefaults())
                    .build();
        }

        @Bean
        InMemoryUserDetailsManager users() {
            return new InMemoryUserDetailsManager(operator());
        }
    }

    @EnableWebFluxSecurity
    @Configuration(proxyBeanMethods = false)
    static class WebFluxSecurity {
        @Bean
        SecurityWebFilterChain operators(ServerHttpSecurity http) {
            return http.authorizeExchange(exchanges -> exchanges.anyExchange().hasRole("OPERATOR"))
                    .httpBasic(withDefaults())
                    .build();
        }

        @Bean
        MapReactiveUserDetailsService users() {
            return new MapReactiveUserDetailsService(operator());
        }
    }

    private App web(String stack) {
        // Any other application that closes would shut Netty's global event loops down.
        ReactorResourceFactory loops = new ReactorResourceFactory();
        loops.setUseGlobalResources(false);
        return onlooker(Http.OPEN)
                .beans(loops)
                .properties(
                        "spring.main.web-application-type=" + stack,
                        // WebFlux on Netty, as usual, though Tomcat is here too.
                        "spring.autoconfigure.exclude=org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration,"
                                + "org.springframework.boot.tomcat.autoconfigure.actuate.web.server.TomcatReactiveManagementContextAutoConfiguration");
    }

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "reactive"})
    void plainRequestsDoEverythingOnASeparatePortAndNoMistakeSelectsAll(String stack) {
        fill(30);
        ConfigurableApplicationContext context = web(stack)
                .properties(
                        "management.server.port=0",
                        "management.server.address=127.0.0.1",
                        "management.server.base-path=/ops",
                        "secondwind.journal.enabled=true",
                        "management.endpoint.messages.access=read-only",
                        "secondwind.dead-letters.hosts=127.0.0.1")
                .start();
        Http http = Http.of(context, "/ops/actuator/");
        String path = "deadletters/" + queue;

        assertThat(http.get("deadletters").json().at("/queues/0/deadLetters").asInt())
                .isEqualTo(30);
        JsonNode page = http.get(path + "?q=M1&size=10&from=").json();
        assertThat(page.path("total").asInt()).isEqualTo(11);
        assertThat(http.get(path + "?q=M1&page=" + page.path("next").asString())
                        .json()
                        .at("/messages/0/id")
                        .asString())
                .isEqualTo("m19");
        assertThat(http.get("deadletters/-/messages/m3?queue=" + queue)
                        .json()
                        .path("body")
                        .asString())
                .isEqualTo("m3");
        assertThat(http.get("secondwind")
                        .headers()
                        .firstValue("Content-Security-Policy")
                        .orElseThrow())
                .contains("default-src 'none'");
        assertThat(List.of(
                        "secondwind/app.js",
                        "secondwind/",
                        "secondwind/none.js",
                        "deadletters/" + dlq,
                        path + "?size=0",
                        path + "?from=noon",
                        path + "?page=2"))
                .extracting(one -> http.get(one).status())
                .containsExactly(200, 302, 404, 404, 400, 400, 400);
        Http renamed = new Http(http.base().replace("127.0.0.1", "localhost"));
        assertThat(List.of("deadletters", "messages", "messages/m3"))
                .extracting(one -> renamed.get(one).status())
                .containsOnly(403);
        await().until(() -> http.get("messages").status() == 200);
        assertThat(Http.at(context.getEnvironment().getProperty("local.server.port"), "/actuator/")
                        .get("deadletters")
                        .status())
                .isEqualTo(404);

        Map.of(
                        "\"id\":\"m1\"",
                        "'id'",
                        "\"ids\":[]",
                        "ids",
                        "\"ids\":null",
                        "ids must be a list",
                        "\"q\":\"\"",
                        "q must",
                        "\"q\":null",
                        "q must",
                        "\"dryRun\":\"yes\"",
                        "dryRun",
                        "\"rate\":0",
                        "rate",
                        "",
                        "not JSON")
                .forEach((mistake, named) -> {
                    Http.Answer answer = http.post(path, "{\"action\":\"discard\"," + mistake + "}");
                    assertThat(answer.status() + answer.json().path("message").asString())
                            .startsWith("400")
                            .contains(named);
                });
        assertThat(http.post(path, DISCARD, "Content-Type", "text/plain").status())
                .isEqualTo(415);
        assertThat(http.post(path, DISCARD, "Origin", "http://127.0.0.1:1").status())
                .isEqualTo(403);
        assertThat(http.post(path, DISCARD, "Sec-Fetch-Site", "same-site").status())
                .isEqualTo(403);
        assertThat(http.get(path + "/jobs").json().path("jobs")).isEmpty();

        assertThat(http.get(path + "/export").status()).isEqualTo(405);
        String export = http.post(path + "/export", "{}").text();
        String job = http.post(
                        path,
                        "{\"action\":\"replay\",\"ids\":[\"m1\",\"m2\"]}",
                        "Origin",
                        http.base().replace("/ops/actuator/", ""))
                .json()
                .path("id")
                .asString();
        await().until(() ->
                http.get(path + "/jobs/" + job).json().path("state").asString().equals("DONE"));
        assertThat(drain(queue)).containsExactlyInAnyOrder("m1", "m2");
        JsonNode imported = http.post(path + "/import", export).json();
        assertThat(List.of(
                        imported.path("done").asInt(), imported.path("skipped").asInt()))
                .containsExactly(2, 28);
        client.awaitDepth(dlq, 30);
    }

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "reactive"})
    void underSpringSecurityAChangeNeedsTheTokenAndIsAuditedByName(String stack) {
        fill(3);
        Http http = Http.of(
                web(stack)
                        .classes(stack.equals("servlet") ? MvcSecurity.class : WebFluxSecurity.class)
                        .start(),
                "/actuator/");
        String login = "Basic " + HttpHeaders.encodeBasicAuth("ada", "lovelace", UTF_8);
        String path = "deadletters/" + queue;

        assertThat(List.of(path, "secondwind", "secondwind/session"))
                .allMatch(one -> http.get(one).status() == 401);
        assertThat(http.post(path, DISCARD, "Authorization", login).status()).isEqualTo(403);
        JsonNode csrf =
                http.get("secondwind/session", "Authorization", login).json().path("csrf");
        Http.Answer answer = http.post(
                path,
                DISCARD,
                "Authorization",
                login,
                csrf.path("header").asString(),
                csrf.path("token").asString());

        assertThat(answer.json().path("by").asString()).isEqualTo("ada");
        client.awaitDepth(dlq, 0);
    }

    @Test
    void exposingEverythingOpensNothing() {
        Http http = Http.of(
                onlooker("spring.main.web-application-type=servlet")
                        .properties(Arrays.copyOf(Http.OPEN, 4))
                        .start(),
                "/actuator/");

        assertThat(http.get("info").status()).isEqualTo(200);
        assertThat(List.of("deadletters", "deadletters/" + queue, "secondwind", "secondwind/session"))
                .allMatch(path -> http.get(path).status() == 404);
        assertThat(http.post("deadletters/" + queue, DISCARD).status()).isEqualTo(404);
        assertThat(management.queueNames(vhost)).isEmpty();
    }

    @Test
    void readOnlyAllowsLookingButNeitherChangesNorUnmaskedExports() {
        fill(3);
        Http http = Http.of(
                web("servlet")
                        .properties("management.endpoints.access.max-permitted=read-only")
                        .start(),
                "/actuator/");
        String path = "deadletters/" + queue;

        assertThat(List.of(
                        http.get(path),
                        http.get(path + "/export?format=csv"),
                        http.post(path + "/export", "{}"),
                        http.post(path, DISCARD),
                        http.post(path + "/import", "{}")))
                .extracting(Http.Answer::status)
                .containsExactly(200, 200, 405, 405, 405);
        assertThat(http.get("secondwind/session").json().path("writable").asBoolean())
                .isFalse();
        assertThat(client.depth(dlq)).isEqualTo(3);
    }
}
