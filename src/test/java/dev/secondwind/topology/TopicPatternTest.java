package dev.secondwind.topology;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class TopicPatternTest {

    @Provide
    Arbitrary<List<String>> patterns() {
        return Arbitraries.of("a", "b", "*", "#").list().ofMaxSize(5);
    }

    @Provide
    Arbitrary<List<String>> keys() {
        return Arbitraries.of("a", "b", "ab").list().ofMaxSize(5);
    }

    @Property(tries = 2_000)
    void agreesWithARegularExpression(@ForAll("patterns") List<String> pattern, @ForAll("keys") List<String> key) {
        String regex = pattern.stream()
                .map(word -> word.equals("#") ? "(\\w+/)*" : word.equals("*") ? "\\w+/" : word + "/")
                .collect(Collectors.joining());

        assertThat(TopicPattern.matches(String.join(".", pattern), String.join(".", key)))
                .isEqualTo(key.stream()
                        .map(word -> word + "/")
                        .collect(Collectors.joining())
                        .matches(regex));
    }
}
