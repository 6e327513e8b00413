package dev.secondwind.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ManualTest {

    @AutoClose
    private final SnippetCompiler compiler = new SnippetCompiler();

    private final SnippetBinder binder;

    ManualTest() throws IOException {
        binder = new SnippetBinder();
    }

    static List<MarkdownPage> pages() throws IOException {
        try (Stream<Path> docs = Files.walk(Path.of("docs"))) {
            return Stream.concat(
                            Stream.of("README.md", "HELP.md", "CHANGELOG.md").map(Path::of), docs.sorted())
                    .filter(path -> path.toString().endsWith(".md"))
                    .map(MarkdownPage::read)
                    .toList();
        }
    }

    static Stream<Snippet> javaSnippets() throws IOException {
        return snippets("java");
    }

    static Stream<Snippet> configurationSnippets() throws IOException {
        return snippets("yaml", "yml", "properties");
    }

    private static Stream<Snippet> snippets(String... languages) throws IOException {
        return pages().stream()
                .flatMap(page -> page.snippets().stream())
                .filter(snippet -> List.of(languages).contains(snippet.language()));
    }

    @ParameterizedTest
    @MethodSource("javaSnippets")
    void javaCompiles(Snippet snippet) throws IOException {
        assertThat(compiler.errors(snippet)).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("configurationSnippets")
    void configurationBinds(Snippet snippet) {
        assertThatNoException().as("%s", snippet).isThrownBy(() -> binder.bind(snippet));
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksLeadSomewhere(MarkdownPage page) {
        assertThat(page.brokenLinks()).as("%s", page).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            sender.sendLater("orders", "order.created", order);      | sendLater
            @Retries(delay = "1s") void pay(Order order) { ... }     | delay
            public class Alarm implements DeadLetterHandler {}       | does not override
            int id = sender.send("orders", "order.created", order);  | incompatible types
            sender.send("orders", "order.created", order)            | expected
            """)
    void brokenJavaIsFoundAtItsLine(String code, String error, @TempDir Path folder) throws IOException {
        assertThat(compiler.errors(snippet(folder, "java", code)))
                .first()
                .asString()
                .contains("page.md:4: ", error);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            yaml       | secondwind.defaults.dealys: 5s             | Did you mean delays
            yaml       | secondwind.sender.timeout: 5               | secondwind.sender.timeout
            yaml       | secondwind.webhook.gather: soon            | secondwind.webhook.gather
            yaml       | breaker: {windows: 3}                      | breaker.window
            yaml       | dead-letter-on: com.shop.Missing           | no such exception class
            yaml       | spring.rabbitmq.listener.prefetch: 1       | unknown to Spring Boot
            properties | secondwind.journal.retention=1s            | secondwind.journal.retention
            properties | secondwind.dead-letters.canary-wait=never  | secondwind.dead-letters.canary-wait
            """)
    void brokenConfigurationIsFound(String language, String code, String error, @TempDir Path folder)
            throws IOException {
        Snippet snippet = snippet(folder, language, code);

        assertThatThrownBy(() -> binder.bind(snippet)).hasMessageContaining(error);
    }

    @Test
    void brokenLinksAreFound(@TempDir Path folder) throws IOException {
        Files.writeString(
                folder.resolve("other.md"), "# `@Retries`, in short\n## Twice\n## Twice\n```sh\n# Code\n```\n");
        Path page = Files.writeString(folder.resolve("page.md"), """
                # Here
                [a](other.md) [b](other.md#retries-in-short) [c](other.md#twice-1) [d](#here) [e](https://example.com/x)
                `[f](in-code.md)` [g](gone.md) [`h`](other.md#code) [i](#there) ![j](gone.png)

                [k]: other.md#twice-2
                """);

        assertThat(MarkdownPage.read(page).brokenLinks())
                .containsExactly("gone.md", "other.md#code", "#there", "gone.png", "other.md#twice-2");
    }

    private static Snippet snippet(Path folder, String language, String code) throws IOException {
        Path page =
                Files.writeString(folder.resolve("page.md"), "# Page\n\n```%s\n%s\n```\n".formatted(language, code));
        return MarkdownPage.read(page).snippets().get(0);
    }
}
