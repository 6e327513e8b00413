package dev.secondwind.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.MessageTrace;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.io.ClassPathResource;

class ConsoleWordsTest {

    @ParameterizedTest
    @ValueSource(
            classes = {
                MessageTrace.Status.class,
                MessageTrace.EventType.class,
                DeadLetterJob.State.class,
                DeadLetterJob.Action.class
            })
    void everyNameOfTheApiHasPlainWords(Class<?> names) throws IOException {
        String words = new ClassPathResource("dev/secondwind/web/console/words.js").getContentAsString(UTF_8);

        assertThat(names.getEnumConstants())
                .isNotEmpty()
                .allSatisfy(name -> assertThat(words).containsPattern("\\b" + name + ": \\['[A-Z][a-z ]+'"));
    }
}
