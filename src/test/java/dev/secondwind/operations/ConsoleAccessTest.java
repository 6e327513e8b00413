package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.security.config.Customizer.withDefaults;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpMethod;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.util.StringUtils;

/** The console behind Spring Security, with its default CSRF protection. */
class ConsoleAccessTest extends BrowserTest {

    /** As in the manual. */
    @EnableWebSecurity
    @Configuration(proxyBeanMethods = false)
    static class ViewersAndOperators {
        @Bean
        SecurityFilterChain actuator(HttpSecurity http) {
            return http.securityMatcher("/actuator/**")
                    .authorizeHttpRequests(requests -> requests.requestMatchers(HttpMethod.GET)
                            .hasAnyRole("VIEWER", "OPERATOR")
                            .anyRequest()
                            .hasRole("OPERATOR"))
                    .httpBasic(withDefaults())
                    .build();
        }
    }

    @EnableWebSecurity
    @Configuration(proxyBeanMethods = false)
    static class LoginForm {
        @Bean
        SecurityFilterChain all(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .formLogin(withDefaults())
                    .build();
        }
    }

    static class Users implements UserDetailsService {
        volatile String role = "VIEWER";

        @Override
        public UserDetails loadUserByUsername(String name) {
            return User.withUsername(name)
                    .password("{noop}lovelace")
                    .roles(role)
                    .build();
        }
    }

    private final Users users = new Users();

    @Test
    void aViewerIsOfferedOnlyWhatWorksAndAnOperatorTheRest() throws IOException {
        String manual = Files.readString(Path.of("docs/console.md"))
                .split("```java", -1)[1]
                .split("```", -1)[0];
        String here = Files.readString(Path.of("src/test/java/dev/secondwind/operations/ConsoleAccessTest.java"));
        assertThat(StringUtils.trimAllWhitespace(here)).contains(StringUtils.trimAllWhitespace(manual));
        fill(3);
        String console =
                console(serve(onlooker().classes(ViewersAndOperators.class).beans(users)));
        // The browser remembers the login.
        browser.driver.get(console.replace("//", "//ada:lovelace@") + "/icon.svg");

        browser.driver.get(console);
        browser.sees("ada · Read-only", "a role that may POST /actuator/deadletters", "1 cause");
        assertOnlyButtons();
        browser.press(queue);
        browser.tick("m1");
        assertOnlyButtons("Search", "Read again", "Export 1 selected…");
        browser.screenshot("viewer");
        browser.press("Export 1 selected…");
        assertOnlyButtons("Search", "Read again", "Export 1 selected…", "Save CSV", "Cancel");
        browser.press("Save CSV");
        assertThat(Files.readAllLines(browser.download(queue + ".csv"))).hasSize(2);
        browser.awaitNoDialog();
        browser.press("m1");
        browser.sees("Stack trace");
        assertOnlyButtons("Read again");

        users.role = "OPERATOR";
        browser.driver.navigate().refresh();
        browser.press("Discard…");
        users.role = "VIEWER";
        browser.press("Discard 1 message");
        browser.sees("ada may not change anything. That needs a role that may POST /actuator/deadletters");
        assertThat(client.depth(dlq)).isEqualTo(3);
        users.role = "OPERATOR";
        browser.press("Discard 1 message");
        browser.sees("1 of 1 discarded");
        assertThat(drain(dlq)).containsExactlyInAnyOrder("m0", "m2");
    }

    @Test
    void anExportAfterSigningOutSavesNothing() {
        fill(3);
        browser.driver.get(console(serve(onlooker().classes(LoginForm.class).beans(users))));
        browser.type("username", "ada");
        browser.type("password", "lovelace", Keys.ENTER);
        browser.press(queue);
        browser.sees("Export 3…");
        browser.driver.manage().deleteAllCookies();

        for (String format : new String[] {"Save CSV", "Save JSON Lines"}) {
            browser.press("Export 3…");
            browser.press(format);
            await().until(
                            () -> browser.driver
                                    .findElement(By.tagName("dialog"))
                                    .getText(),
                            text -> text.contains("You are signed out"));
            browser.press("Cancel");
            browser.awaitNoDialog();
        }
        assertThat(browser.downloads()).isEmpty();
    }

    private void assertOnlyButtons(String... labels) {
        assertThat(browser.driver.findElements(By.cssSelector("main button, dialog button")).stream()
                        .map(WebElement::getText)
                        .distinct())
                .containsExactlyInAnyOrder(labels);
    }
}
