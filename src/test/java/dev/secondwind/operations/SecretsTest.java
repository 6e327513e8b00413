package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

class SecretsTest {

    private static final JsonMapper JSON = JsonMapper.shared();
    private final Secrets secrets = new Secrets(List.of());

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"Api-Key" : 12, "n": 1}                    | {"Api-Key" : "******", "n": 1}
            {"credentials": {"a": ["}", 1]}, "n": 1}    | {"credentials": "******", "n": 1}
            {"password": "cut sho                       | {"password": "******"
            Login[user=ada, password=a b, tries=2]      | Login[user=ada, password=******, tries=2]
            GET /pay?access_token=abc&sum=1             | GET /pay?access_token=******&sum=1
            <a:Password>abc</a:Password> <n>1</n>       | <a:Password>******</a:Password> <n>1</n>
            a.BadTokenException: expired                | a.BadTokenException: expired
            at a.TokenStore.get(TokenStore.java:12)     | at a.TokenStore.get(TokenStore.java:12)
            """)
    void masksTheValueAndNothingElse(String text, String masked) {
        assertThat(secrets.mask(text)).isEqualTo(masked);
    }

    @net.jqwik.api.Property
    void noSecretShowsInJsonOrInJsonWithinJsonAndAnEditGetsItBack(
            @ForAll @Chars({'"', '\\', '{', '}', '[', ':', ',', ' ', 'x', '\n'}) @StringLength(max = 12) String noise) {
        String secret = noise + "§" + noise + "§";
        String json = JSON.writeValueAsString(
                new TreeMap<>(Map.of("a", noise, "secret", secret, "token", List.of(Map.of("b", secret)), "z", "end")));

        for (String text : List.of(json, JSON.writeValueAsString(Map.of("inner", json)))) {
            String masked = secrets.mask(text);
            assertThat(masked).doesNotContain("§").contains("end");
            assertThat(secrets.unmask(masked.replace("end", "new"), text)).isEqualTo(text.replace("end", "new"));
        }
    }

    @net.jqwik.api.Property
    void aNeedleFindsWhatAPlainSearchFinds(
            @ForAll @Chars({'a', 'A', 'é', 'É', '!', 'š'}) @StringLength(min = 1, max = 3) String needle,
            @ForAll @Chars({'a', 'A', 'é', 'É', '!', 'Š'}) @StringLength(max = 12) String text) {
        assertThat(new Needle(needle).isIn(text))
                .isEqualTo(text.toLowerCase(Locale.ROOT).contains(needle.toLowerCase(Locale.ROOT)));
    }

    @Test
    void anEditThatWouldMixUpSecretsIsRefused() {
        assertThatThrownBy(() -> secrets.unmask("[{\"pwd\":\"******\"}]", "[{\"pwd\":\"a\"},{\"pwd\":\"b\"}]"))
                .hasMessageContaining("pwd");
    }

    @net.jqwik.api.Property
    void noCellOfACsvStartsAFormula(
            @ForAll @Chars({'=', '+', '-', '@', '\t', '\r', '\n', '"', ';', ',', ' ', 'a'}) @StringLength(max = 8)
                    String text) {
        String cell = Csv.cell(text);
        assertThat(cell).matches("\"([^\"\r\n]|\"\")*\"").doesNotContainPattern("(^|;)[\"\\s]*[=+@-]");
    }
}
