package dev.secondwind.mask;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

class SecretsTest {

    private static final JsonMapper JSON = JsonMapper.shared();
    private final Secrets secrets = new Secrets(List.of("Pin Code", "пароль"));

    /** In these texts, ¶ is a line break and → a tab. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"Api-Key" : 12, "n": 1}                       | {"Api-Key" : "******", "n": 1}
            {"credentials": {"a": ["}", 1]}, "n": 1}       | {"credentials": "******", "n": 1}
            {"password": "cut sho                          | {"password": "******"
            {"PIN_CODE":1,"Пароль":"x"}                    | {"PIN_CODE":"******","Пароль":"******"}
            {"log":"token=abc for order 7","n":1}          | {"log":"token=****** for order 7","n":1}
            Login[user=ada, password=a b, tries=2]         | Login[user=ada, password=******, tries=2]
            Login[password=a b c] was refused              | Login[password=******] was refused
            [order 7 with token=abc was refused]           | [order 7 with token=****** was refused]
            password=hunter2 was refused for order 7       | password=****** was refused for order 7
            no: user=ada, password=hunter2 at gate 7, n=1  | no: user=ada, password=****** at gate 7, n=1
            user=ada password=hunter2 order=7              | user=ada password=****** order=7
            Server=db;Password=a;b&c;Database=shop         | Server=db;Password=******;Database=shop
            GET /pay?access_token=abc&sum=1                | GET /pay?access_token=******&sum=1
            sent Authorization: Bearer abc and got 401     | sent Authorization: ****** and got 401
            sent Cookie: a=1; b=2 and got 401              | sent Cookie: ****** and got 401
            cardNumber=4111 1111 1111 1111 was declined    | cardNumber=****** was declined
            secret => abc is wrong                         | secret => ****** is wrong
            amqp://ada:p@ss@rabbit:5672/shop is down       | amqp://ada:******@rabbit:5672/shop is down
            http://rabbit:15672/api?by=ada@shop            | http://rabbit:15672/api?by=ada@shop
            user: ada¶db.password: a b c¶port: 1           | user: ada¶db.password: ******¶port: 1
            password=¶user=ada                             | password=¶user=ada
            privateKey=-----BEGIN K-----¶a¶-----END K----- x | privateKey=****** x
            a.B: {"pwd":"cut¶→at a.Till.ring(Till.java:7)  | a.B: {"pwd":"******"¶→at a.Till.ring(Till.java:7)
            1 pwd="cut...¶2 pwd="cut...                    | 1 pwd=******¶2 pwd=******
            <a:Password>abc</a:Password> <n>1</n>          | <a:Password>******</a:Password> <n>1</n>
            <pwd> a b</pwd><pwd><![CDATA[<]]></pwd>        | <pwd> ******</pwd><pwd>******</pwd>
            the List<Token> of order 7 is empty            | the List<Token> of order 7 is empty
            a.BadTokenException: expired                   | a.BadTokenException: expired
            at a.TokenStore.get(TokenStore.java:12)        | at a.TokenStore.get(TokenStore.java:12)
            """)
    void masksTheValueAndNothingElse(String text, String masked) {
        assertThat(secrets.mask(lines(text))).isEqualTo(lines(masked));
        assertThat(secrets.mask(lines(masked))).isEqualTo(lines(masked));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            user[password]=abc&n=1                                   | user[password]=******&n=1
            user%5Bpassword%5D=abc&n=1                               | user%5Bpassword%5D=******&n=1
            {:password=>"a b", :n=>1}                                | {:password=>******, :n=>1}
            [password] => abc end                                    | [password] => ****** end
            bad API key: abc end                                     | bad API key: ****** end
            a:¶  password: >-¶    a b¶¶    c¶  n: 1                  | a:¶  password: ******¶  n: 1
            {"u":"https://h/?token\\u003dabc\\u0026n\\u003d1"}       | {"u":"https://h/?token\\u003d******\\u0026n\\u003d1"}
            "\\u003cpwd\\u003ea b\\u003c/pwd\\u003e"                 | "\\u003cpwd\\u003e******\\u003c/pwd\\u003e"
            {"pass\\u0077ord":"a b","n":1}                           | {"pass\\u0077ord":"******","n":1}
            {"\\u043f\\u0430\\u0440\\u043e\\u043b\\u044c":"a"}       | {"\\u043f\\u0430\\u0440\\u043e\\u043b\\u044c":"******"}
            {"u":"https:\\/\\/bob:abc@host\\/x"}                     | {"u":"https:\\/\\/bob:******@host\\/x"}
            postgres://bob:ab/c?d@host/db@1                          | postgres://bob:******@host/db@1
            <credentials><pw>abc</pw></credentials><n>1</n>          | <credentials>******</credentials><n>1</n>
            &lt;password&gt;a b&lt;/password&gt;                     | &lt;password&gt;******&lt;/password&gt;
            {&quot;pwd&quot;:&quot;a b&quot;,&#34;n&#x22;:1}         | {&quot;pwd&quot;:&quot;******&quot;,&#34;n&#x22;:1}
            next=%2Fin%3Ftoken%3Dabc&n=1                             | next=%2Fin%3Ftoken%3D******&n=1
            next=%252Fin%253Ftoken%253Dabc&n=1                       | next=%252Fin%253Ftoken%253D******&n=1
            {"a":"{\\"b\\":\\"{\\\\\\"pwd\\\\\\":\\\\\\"a\\\\\\\\\\\\\\"b\\\\\\"}\\"}"} | {"a":"{\\"b\\":\\"{\\\\\\"pwd\\\\\\":\\\\\\"******\\\\\\"}\\"}"}
            got Authorization: Digest nc=1, response="a b" end       | got Authorization: ****** end
            on field 'password': rejected value [a] b]; codes [x]    | on field 'password': rejected value [******]; codes [x]
            Key (token, shop)=(a (b), 7) already exists.             | Key (token, shop)=(******) already exists.
            [{"name": "password", "value": "a b"},{"n":1}]           | [{"name": "password", "value": "******"},{"n":1}]
            - name: DB_PASSWORD¶  value: abc¶- name: N               | - name: DB_PASSWORD¶  value: ******¶- name: N
            <property name="password" value="a b"/>                  | <property name="password" value="******"/>
            <entry key="password">a b</entry>                        | <entry key="password">******</entry>
            <name>password</name> <value>a b</value>                 | <name>password</name> <value>******</value>
            user%5Bpwd%5D=a%20b%26c%3Dd&n=1                          | user%5Bpwd%5D=******&n=1
            got pwd=&quot;a b&quot; end                              | got pwd=****** end
            Array¶(¶    [pwd] => a b¶    [n] => 1¶)                  | Array¶(¶    [pwd] => ******¶    [n] => 1¶)
            api.key=abc, Secret key: abc end                         | api.key=******, Secret key: ****** end
            credentials:¶  user: ada¶  pw: abc¶n: 1                  | credentials:¶  ******¶n: 1
            `{"y":"a: 1\\npwd: |\\n  a b\\nn: 1"}`                   | {"y":"a: 1\\npwd: ******\\nn: 1"}
            <w:Password Type="text">a b</w:Password><n>1</n>         | <w:Password Type="text">******</w:Password><n>1</n>
            form-data; name="pwd"¶Content-Length: 3¶¶a b¶--x         | form-data; name="pwd"¶Content-Length: 3¶¶******¶--x
            """)
    void masksAnEscapedValueOrOneNearItsNameAndAnEditGetsItBack(String text, String masked) {
        masksTheValueAndNothingElse(text, masked);
        assertThat(new SecretRestorer(secrets, lines(text)).restore("new\n" + lines(masked)))
                .isEqualTo("new\n" + lines(text));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{\"name\":\"colour\",\"value\":\"red\"}",
                "{\"name\":\"token\",\"size\":1,\"n\":{\"value\":2}}",
                "bad token format: xml",
                "Queue [tokens]: not found",
                "http://[::1]/users/ada@shop",
                "http://shop:8080/users/ada@shop",
                "100% of R&D in C:\\users, a%20b &amp; \\u12"
            })
    void whatOnlyLooksLikeASecretStays(String text) {
        assertThat(secrets.mask(text)).isEqualTo(text);
    }

    @Property
    void noSecretShowsInJsonOrInJsonWithinJsonAndAnEditGetsItBack(
            @ForAll @Chars({'"', '\\', '{', '}', '[', ':', ',', ' ', 'x', '\n'}) @StringLength(max = 12) String noise) {
        String secret = noise + "§" + noise + "§";
        String json = JSON.writeValueAsString(
                new TreeMap<>(Map.of("a", noise, "secret", secret, "token", List.of(Map.of("b", secret)), "z", "end")));

        for (String text : List.of(json, JSON.writeValueAsString(Map.of("inner", json)))) {
            String masked = secrets.mask(text);
            assertThat(masked).doesNotContain("§").contains("end");
            assertThat(new SecretRestorer(secrets, text).restore(masked.replace("end", "new")))
                    .isEqualTo(text.replace("end", "new"));
        }
    }

    @Property
    void whatIsShownDoesNotDependOnTheSecretAndKeepsTheRest(
            @ForAll("sentences") String sentence, @ForAll("passwords") String password) {
        assertThat(secrets.mask(sentence.formatted(password))).isEqualTo(sentence.formatted(Secrets.MASK));
    }

    @Property(tries = 5_000)
    void anyTextCanBeMaskedAndItsEndStays(@ForAll("noise") String text) {
        int end = 0;
        for (Span span : secrets.spans(text)) {
            assertThat(span.start()).isBetween(end, span.end() - 1);
            assertThat(secrets.isSecret(span.name())).isTrue();
            end = span.end();
        }
        assertThat(secrets.mask(text)).endsWith(text.substring(end));
    }

    @Property(tries = 5_000)
    void anyEditIsRefusedOrSendsNoMask(
            @ForAll("noise") String text, @ForAll("noise") String typed, @ForAll Random random) {
        SecretRestorer restorer = new SecretRestorer(secrets, "pwd=1, " + text + "\npwd: 2");
        String shown = restorer.shown();
        int at = random.nextInt(shown.length());
        String edited = shown.substring(0, at) + typed + shown.substring(at);
        Assume.that(edited.split("\\*{6}", -1).length == shown.split("\\*{6}", -1).length);

        try {
            assertThat(restorer.restore(edited)).doesNotContain("*");
        } catch (IllegalArgumentException refused) {
            assertThat(refused).hasMessageContaining("type the real value");
        }
    }

    /** Masking that looked through the rest of the text for each of these would not end. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "(pwd: a b",
                ", pwd=a b",
                ":pwd> ",
                "pwd=a,",
                "a://b:",
                "pwd=[",
                ">",
                "pwd=1 1 ",
                "'>",
                "\\",
                "%25",
                "&amp;",
                "<pwd><",
                "name=pwd ",
                "(pwd)=(",
                "pwd: |\n",
                "pwd%3Da ",
                "name=pwd value=",
                "; name=pwd\n",
                "<a key='pwd'>",
                "pwd:\n "
            })
    void aLargeTextOfOnePatternIsMaskedToItsEnd(String pattern) {
        String masked = secrets.mask(pattern.repeat((1 << 20) / pattern.length()) + "\n\tat x\n token=§ end");

        assertThat(masked.substring(masked.lastIndexOf("\n\tat x"))).isEqualTo("\n\tat x\n token=******");
    }

    @Test
    void utf16ThatWasReadAsUtf8IsMasked() {
        String text = new String("{\"pwd\":\"a b\",\"n\":1}".getBytes(UTF_16LE), UTF_8);

        assertThat(secrets.mask(text).replace("\0", "")).isEqualTo("{\"pwd\":\"******\",\"n\":1}");
    }

    @Test
    void aNameIsSecretWhateverItsCaseAndPunctuation() {
        assertThat(List.of("X-API-KEY", "pin.code", "oldPassWord2", "c_v_v")).allMatch(secrets::isSecret);
        assertThat(List.of("", "key", "pass", "api", "pincod", "-")).noneMatch(secrets::isSecret);
    }

    @Property
    void aWordOfAnyLengthIsFoundWhereAPlainSearchFindsIt(
            @ForAll @Chars({'a', 'b', 'é', '1'}) @StringLength(min = 1, max = 4) String word,
            @ForAll @Chars({'a', 'B', 'É', '1', 'q', '-'}) @StringLength(max = 12) String name) {
        assertThat(new Secrets(List.of(word)).isSecret(name))
                .isEqualTo(name.replace("-", "").toLowerCase(Locale.ROOT).contains(word));
    }

    @Provide
    Arbitrary<String> sentences() {
        return Arbitraries.of(
                "Login failed: password=%s was refused for order 1204",
                "token: %s has expired, order 1204",
                "user=ada pwd=%s order=1204",
                "Card[cvv=%s, order=1204] was declined",
                "GET /pay?token=%s&order=1204 gave 401",
                "Server=db;Password=%s;Database=shop",
                "{\"log\":\"secret=%s\",\"order\":1204}",
                "<log>secret=%s</log><order>1204</order>",
                "a.B: (apiKey=%s) for order 1204\n\tat a.Till.ring(Till.java:7)",
                "user=ada\r\npassword=%s\r\norder=1204");
    }

    @Provide
    Arbitrary<String> passwords() {
        return Arbitraries.strings()
                .withChars("aZ9é!#$%&()*+,-./;?@]^_|}~'\\<>")
                .ofMaxLength(12)
                .filter(middle -> !middle.contains("</"))
                .map(middle -> "x" + middle + "y");
    }

    @Provide
    Arbitrary<String> noise() {
        return Arbitraries.of(
                        "pwd",
                        "cookie",
                        "authorization",
                        "=",
                        ":",
                        ">",
                        "<",
                        "</",
                        " ",
                        "\n",
                        "\n\tat ",
                        "\"",
                        "'",
                        "\\",
                        "[",
                        "]",
                        "{",
                        ",",
                        ";",
                        "a",
                        "1",
                        "://",
                        "@",
                        "...",
                        "Bearer",
                        "%3D",
                        "&quot;",
                        "\\u003e",
                        "name=",
                        " value=",
                        "(",
                        ")",
                        "|",
                        "-----BEGIN ",
                        "<![CDATA[")
                .list()
                .ofMaxSize(14)
                .map(parts -> String.join("", parts));
    }

    private static String lines(String text) {
        return text.replace('¶', '\n').replace('→', '\t');
    }
}
