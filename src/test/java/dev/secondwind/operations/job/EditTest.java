package dev.secondwind.operations.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.mask.Secrets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EditTest {

    private static final String JSON = "application/json";
    private static final String TEXT = "text/plain";
    private static final List<String> BREAKS = List.of("\r\n", "\n", "\r");
    private static final List<String> ENTRIES = List.of(
            "{\"user\":\"u%1$d\",\"pwd\":\"s%1$d\"}",
            "{\"auth\":{\"pwd\":\"s%1$d\"},\"user\":\"u%1$d\"}",
            "<a id='%1$d'><pwd>s%1$d</pwd></a>",
            "db%1$d.password=s%1$d");

    private final Secrets secrets = new Secrets(List.of());

    /** In these texts, # is a mask. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"n":1,"pwd":"§","cvv":7}       | {"cvv":"#","pwd":"#","n":2}       | {"cvv":7,"pwd":"§","n":2}
            {"n":1,"pwd":"§","cvv":7}       | {"pwd":"new"}                     | {"pwd":"new"}
            [{"n":1,"pwd":1},{"n":5,"pwd":2}] | [{"n":3,"pwd":"#"}, {"n":4,"pwd":"#"}] | [{"n":3,"pwd":1}, {"n":4,"pwd":2}]
            [{"n":1,"pwd":1},{"n":5,"pwd":2}] | [{"n":1,"pwd":9},{"n":5,"pwd":"#"}] | [{"n":1,"pwd":9},{"n":5,"pwd":2}]
            {"card":"#1234","n":1,"pwd":1}  | {"card":"#1234","n":2,"pwd":"#"}  | {"card":"#1234","n":2,"pwd":1}
            {"n":1,,"pwd":"§"}              | {"n":1,"pwd":"#"}                 | {"n":1,"pwd":"§"}
            {"url":"/a?token=§&n=1"}        | {"url":"/b?token=#&n=2"}          | {"url":"/b?token=§&n=2"}
            """)
    void whatWasNotTouchedIsUnchanged(String original, String edited, String sent) {
        assertThat(edit(JSON, stars(original), stars(edited))).isEqualTo(stars(sent));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"pwd":"§"}                     | {"pin":"#"}                       | after 'pin'
            {"pwd":"§"}                     | {"passwd":"#"}                    | renames the masked 'passwd'
            {"pwd":"§"}                     | {"pwd":"#","copy":"#"}            | after 'copy'
            {"pwd":"§","note":"#"}          | {"pin":"#"}                       | after 'pin'
            {"pwd":"§"}                     | {"pwd":"#1"}                      | only a part
            {"pwd":"§"}                     | {"pwd":"*****"}                   | only a part
            pwd=§                           | {"pwd":"#"}                       | quotes
            [{"pwd":"§"},{"pwd":"§2"}]      | [{"pwd":"#"}]                     | adds or removes
            {"a":{"pwd":1},"b":{"pwd":2}}   | {"b":{"pwd":"#"},"a":{"pwd":"#"}} | reorder
            [{"a":1,"b":2,"pwd":1},{"a":2,"b":1,"pwd":2}] | [{"a":2,"b":1,"pwd":"#"},{"a":1,"b":2,"pwd":"#"}] | reorder
            {"pwd":"§ cut sho               | {"pwd":"#"}                       | closing quote
            {"n":1,"pwd":"§"}               | {"pwd":"#","n":§}                 | at line 1, column 2
            {"n":1}                         | {"n":1} {"n":2}                   | more follows
            {"n":1}                         | {"n":1                            | not valid JSON
            {"n":1}                         | ``                                | empty
            {"n":1,"pwd":§}                 | {"n":2,"pwd":"#"}                 | in a masked value
            """)
    void whatCannotBeKeptIsRefusedWithoutQuotingASecret(String original, String edited, String reason) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> edit(JSON, stars(original), stars(edited)))
                .withMessageContaining(reason)
                .withMessageNotContaining("§");
    }

    @Test
    void onlyAJsonMessageHasToStayJson() {
        assertThat(edit(TEXT, "[urgent] pay", "[urgent] pay now")).isEqualTo("[urgent] pay now");
        assertThat(edit("application/x-ndjson", "{}", "{}\n{}")).isEqualTo("{}\n{}");
        for (String type : List.of(TEXT, "application/vnd.shop+JSON; charset=utf-8")) {
            assertThatIllegalArgumentException().isThrownBy(() -> edit(type, "{}", "{"));
        }
    }

    @net.jqwik.api.Property
    void secretsAreNeverSwapped(
            @ForAll @IntRange(max = 3) int kind, @ForAll @IntRange(min = 2, max = 5) int count, @ForAll Random random) {
        List<String> entries =
                IntStream.range(0, count).mapToObj(ENTRIES.get(kind)::formatted).toList();
        List<String> shuffled = new ArrayList<>(entries);
        Collections.shuffle(shuffled, random);
        String original = String.join("\n", entries) + "\nsum -1";
        String meant = String.join("\n", shuffled) + "\nsum 99";

        if (shuffled.equals(entries)) {
            assertThat(edit(TEXT, original, secrets.mask(meant))).isEqualTo(meant);
        } else {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> edit(TEXT, original, secrets.mask(meant)))
                    .withMessageContaining("reorder");
        }
    }

    @net.jqwik.api.Property
    void eachLineKeepsItsBreakThroughATextArea(
            @ForAll @Size(min = 1, max = 6) List<@IntRange(max = 2) Integer> kinds, @ForAll Random random) {
        String original = IntStream.range(0, kinds.size())
                        .mapToObj(i -> "line" + i + BREAKS.get(kinds.get(i)))
                        .collect(Collectors.joining())
                + "pwd=\"a\r\nb\nc\"";
        int index = random.nextInt(kinds.size());
        String line = "line" + index;
        String itsBreak = BREAKS.get(kinds.get(index));

        for (String meant : List.of(
                original.replace(line, "new"),
                original.replace(line + itsBreak, ""),
                original.replace(line, "new" + itsBreak + line))) {
            assertThat(edit(TEXT, original, secrets.mask(meant).replaceAll("\r\n?", "\n")))
                    .isEqualTo(meant);
        }
    }

    @Test
    void breaksThatCannotBeToldAreRefusedAndThoseThatWereSentStay() {
        assertThat(edit(TEXT, "a\r\nb\r\nc", "x\ny\nb\nz\n")).isEqualTo("x\r\ny\r\nb\r\nz\r\n");
        assertThat(edit(TEXT, "a\r\nb\r\nc", "a\nb\r\nc")).isEqualTo("a\nb\r\nc");
        for (String edited : List.of("x\ny\nb\nz", "b\nx\nc")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> edit(TEXT, "a\r\nb\nc", edited))
                    .withMessageContaining("line break");
        }
    }

    private String edit(String type, String original, String edited) {
        RawMessage message =
                new RawMessage(new BasicProperties.Builder().contentType(type).build(), original.getBytes(UTF_8));
        return new String(BodyEdit.apply(secrets, message, edited), UTF_8);
    }

    private static String stars(String text) {
        return text.replace("#", Secrets.MASK);
    }
}
