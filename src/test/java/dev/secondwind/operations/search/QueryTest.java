package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP.BasicProperties;
import dev.secondwind.DeadLetterPage.Match;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.StoredMessage;
import dev.secondwind.mask.Secrets;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a search finds in one message. */
class QueryTest {

    private static final MessageMasker VIEWS = new MessageMasker(new Secrets(List.of()));

    private static final MaskedMessage ORDER = masked(
            """
            {"order":1204,"customer":{"name":"Émile Roux","city":"Lyon","password":"hunter2"},"total":77.31,
             "items":[{"sku":"A-5"},{"sku":"B-6", "tags":["red", "big"]}],"note":"{\\"gift\\":\\"yes\\"} url?ref=abc",
             "invoice":"INV-2026-4711","code":"ORD3301","big":551204,"on":"2027-01-04T03:15:42.886Z"}""",
            Map.of(
                    "tenant", "acme-eu",
                    "Authorization", "Bearer abc123",
                    "secondwind-attempt", 9,
                    "secondwind-history", "9\t2027-01-04T03:15:42Z\tshop\thost\tjava.io.IOException\ttill 808 is shut",
                    "x-exception-message", "no stock for Basket[id=62, size=L] at line: 17",
                    "x-exception-stacktrace",
                            "java.net.ConnectException: refused\n\tat shop.Till.ring(Till.java:1090)\n\t... 23 more"
                                    + "\nCaused by: java.io.IOException: pipe 64 broke\n\tat shop.Pipe.on(Pipe.java:8)"));

    private static MaskedMessage masked(String body, Map<String, Object> headers) {
        BasicProperties properties = new BasicProperties.Builder()
                .messageId("12345678-aaaa-4321-8bbb-0123456789ab")
                .correlationId("cart-9001")
                .deliveryMode(2)
                .headers(headers)
                .build();
        return VIEWS.masked(new StoredMessage(new RawMessage(properties, body.getBytes(UTF_8))), false);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1204                      | body
            9001                      | correlation_id
            4711                      | body
            3301                      | body
            12345678                  | message_id
            808                       | history
            64                        | stack trace
            "1090"                    | stack trace
            Till.java:1090            | stack trace
            order=1204                | body
            order: 1204               | body
            "order": 1204,            | body
            {"order":1204             | body
            ORDER = "1204"            | body
            customer.city=lyon        | body
            $.customer.city=Lyon      | body
            /items/1/sku=B-6          | body
            items[0].sku=A-5          | body
            items.sku=B-6             | body
            items[*].tags=big         | body
            tags=red                  | body
            gift=yes                  | body
            ref=ab                    | body
            name="émile roux"         | body
            total=77.31               | body
            id=62                     | x-exception-message
            tenant=acme-eu            | tenant
            tenant                    | tenant
            correlation_id=cart-9001  | correlation_id
            delivery_mode=2           | delivery_mode
            exception=ConnectException| exception
            attempt=9                 | attempt
            "no stock"                | x-exception-message
            password=******           | body
            """)
    void finds(String text, String field) {
        SearchQuery query = new SearchQuery(text);

        assertThat(query.test(ORDER)).isTrue();
        assertThat(query.matches(ORDER)).extracting(Match::field).containsExactly(field);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1090",
                "23",
                "17",
                "120",
                "204",
                "2027",
                "01",
                "03",
                "15",
                "886",
                "77",
                "31",
                "4321",
                "9",
                "2",
                "order=120",
                "der=1204",
                "big=1204",
                "total=77",
                "id=6",
                "city=Lyo",
                "tenant=acme",
                "order.city=Lyon",
                "$.city=Lyon",
                "items[0].sku=B-6",
                "customer=name",
                "exception=Exception",
                "1204 nowhere",
                "\"stock no\"",
                "hunter",
                "password=hunter2",
                "abc123",
                "Authorization=\"Bearer abc123\""
            })
    void doesNotFind(String text) {
        assertThat(new SearchQuery(text).test(ORDER)).isFalse();
    }

    @Test
    void eachTermShowsWhereItMatchedAsItIsWrittenThereAndMasked() {
        List<Match> matches = new SearchQuery("émile refused").matches(ORDER);

        assertThat(matches).extracting(Match::field).containsExactly("body", "stack trace");
        assertThat(matches.get(0).text())
                .contains("\"Émile Roux\"", "\"password\":\"******\"")
                .endsWith("...");
        assertThat(matches.get(1).text()).isEqualTo("java.net.ConnectException: refused");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "José",
                "JOSÉ",
                "name=José",
                "$.to.name=josé",
                "città=Roma",
                "a/b",
                "C:\\tmp",
                "😀",
                "ΟΔΟΣ",
                "Zoë"
            })
    void textThatIsWrittenWithJsonEscapesIsFoundAndShownAsItIsRead(String text) {
        MaskedMessage message = masked("""
                {"q":"\\u0022{","to":{"name":"Jos\\u00e9"},"citt\\u00E0":"Roma","path":"a\\/b C:\\\\tmp \\ud83d\\ude00",
                 "pwd":"s\\u00e9same","way":"\\u03bf\\u03b4\\u03bf\\u03c2","inner":"{\\"n\\":\\"Zo\\\\u00eb\\"}"}""", Map.of());

        assertThat(new SearchQuery(text).matches(message))
                .singleElement()
                .satisfies(match -> assertThat(match.text()).containsIgnoringCase(text.replaceFirst(".*=", "")));
        assertThat(new SearchQuery("sésame").test(message)).isFalse();
        assertThat(message.detail(1, false).body()).contains("Jos\\u00e9").doesNotContain("José");
    }

    @Property(tries = 3_000)
    void anyPartOfABodyFindsItInAnyCase(
            @ForAll
                    @Chars({
                        'a', 'B', 'é', 'Р', 'ⱥ', 'Ⱥ', 'ḁ', 'ς', 'İ', ' ', '"', '=', ':', ',', '.', '[', '/', '$', '\\',
                        '{'
                    })
                    @StringLength(min = 1, max = 40)
                    String body,
            @ForAll @IntRange(max = 39) int from,
            @ForAll @IntRange(min = 1, max = 40) int length) {
        int start = from % body.length();
        String part = body.substring(start, Math.min(body.length(), start + length));
        Assume.that(!part.isBlank());
        MaskedMessage message = masked(body, Map.of());

        for (String text : List.of(part, part.toUpperCase(Locale.ROOT))) {
            assertThat(new SearchQuery(text).test(message)).as(text).isTrue();
            assertThat(new SearchQuery(text).matches(message)).as(text).isNotEmpty();
        }
    }

    @Property(tries = 3_000)
    void theMatcherAgreesWithIndexOf(
            @ForAll @Chars({'a', 'A', 'b', '@', '`', 1, 'р', 'Р', 'Ѡ'}) @StringLength(max = 60) String text,
            @ForAll @Chars({'a', 'A', 'b', '@', '`', 1, 'р', 'Р', 'Ѡ'}) @StringLength(min = 1, max = 4) String wanted,
            @ForAll @IntRange(max = 5) int margin) {
        byte[] bytes = (wanted.repeat(margin) + text + wanted.repeat(margin)).getBytes(UTF_8);
        int start = margin * wanted.getBytes(UTF_8).length;
        int expected = text.toLowerCase(Locale.ROOT).indexOf(wanted.toLowerCase(Locale.ROOT));

        assertThat(new TextMatcher(wanted).find(bytes, start, start + text.getBytes(UTF_8).length))
                .isEqualTo(
                        expected < 0 ? -1 : start + text.substring(0, expected).getBytes(UTF_8).length);
    }
}
