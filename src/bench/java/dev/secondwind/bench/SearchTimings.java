package dev.secondwind.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
import dev.secondwind.rig.Unchecked;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import tools.jackson.databind.json.JsonMapper;

/** Times what an operator asks after the first read, in each way of asking, and checks each answer. */
final class SearchTimings {

    private static final int PAGE = 50;

    private interface Client {
        DeadLetterPage search(@Nullable String text, @Nullable String page);

        DeadLetterPage.Detail message(String id);
    }

    /** @param found whether it finds the order with this index, in a round */
    private record Search(String name, IntFunction<String> text, IntFunction<IntPredicate> found) {

        Search(String name, String text, IntPredicate found) {
            this(name + ", `" + text + "`", round -> text, round -> found);
        }
    }

    private final DeadLetterFixture fixture;
    private final int messages;
    private final int rounds;
    private final HttpClient http = HttpClient.newHttpClient();
    private int asked;

    SearchTimings(DeadLetterFixture fixture, int messages, int rounds) {
        this.fixture = fixture;
        this.messages = messages;
        this.rounds = rounds;
    }

    /** Needs a {@linkplain DeadLetterFixture#search first search}. Returns the slowest median of a search, and of a page or message. */
    double[] print() {
        String row = "| %-58s | %14s | %14s | %14s | %14s |%n";
        System.out.printf(
                "%n" + row, "Milliseconds: median (slowest)", "Java", "HTTP", "Java, unnamed", "HTTP, unnamed");
        System.out.printf(row, "---", "---:", "---:", "---:", "---:");
        List<List<String>> lines = new ArrayList<>();
        double[] worst = new double[2];
        String snapshot = fixture.snapshot;
        for (Client client : List.of(java(snapshot), http(snapshot), java(null), http(null))) {
            // A call that names no snapshot may have to read again, once the first read is no longer recent.
            client.search(null, null);
            int line = 0;
            for (Search search : searches()) {
                worst[0] = Math.max(worst[0], note(lines, line++, search.name(), time(client, search)));
            }
            worst[1] = Math.max(worst[1], note(lines, line++, "A further page", pages(client, null)));
            worst[1] = Math.max(worst[1], note(lines, line++, "A further page of a search", pages(client, "express")));
            worst[1] = Math.max(worst[1], note(lines, line, "A message by its id", messages(client)));
        }
        lines.forEach(line -> System.out.printf(row, line.toArray()));
        return worst;
    }

    private List<Search> searches() {
        return List.of(
                new Search(
                        "An order's number",
                        round -> "" + Orders.number(order(round)),
                        round -> i -> i == order(round)),
                new Search(
                        "`order=` and a number",
                        round -> "order=" + Orders.number(order(round)),
                        round -> i -> i == order(round)),
                new Search("A word that none has", "unheard", i -> false),
                new Search("A frame of every trace", "Failing.on", i -> true),
                new Search("A phrase", "\"has no address\"", i -> i % DeadLetterFixture.CAUSES == 2),
                new Search(
                        "Two terms",
                        "tenant=acme ŁÓDŹ",
                        i -> i % Orders.TENANTS.size() == 0 && i % Orders.CITIES.size() == 3),
                new Search("A path at the end of every body", "shipping.method=express", i -> true));
    }

    private int order(int round) {
        return (90 + 311 * round) % Math.min(messages, 9_000);
    }

    private double[] time(Client client, Search search) {
        long[] expected = IntStream.range(0, rounds)
                .mapToLong(round -> IntStream.range(0, messages)
                        .filter(search.found().apply(round))
                        .count())
                .toArray();
        return time(rounds, round -> {
            // The spaces make it a search that has not been answered before.
            String text = search.text().apply(round) + " ".repeat(++asked % 500);
            DeadLetterPage page = client.search(text, null);
            Assert.state(
                    page.total() == expected[round]
                            && page.messages().stream()
                                    .noneMatch(row -> row.matches().isEmpty()),
                    () -> "'%s' found %d, not %d".formatted(text.strip(), page.total(), expected[round]));
        });
    }

    private double[] pages(Client client, @Nullable String text) {
        String[] next = {client.search(text, null).next()};
        return time(Math.max(1, Math.min(4 * rounds, messages / PAGE - 1)), round -> {
            DeadLetterPage page = client.search(text, next[0]);
            Assert.state(
                    messages <= PAGE
                            || Orders.id(PAGE * (round + 1))
                                    .equals(page.messages().get(0).id()),
                    "A page begins at the wrong message");
            next[0] = page.next();
        });
    }

    private double[] messages(Client client) {
        return time(4 * rounds, round -> {
            int index = (int) ((messages - 1 + 7_919L * round) % messages);
            Assert.state(
                    client.message(Orders.id(index)).body().startsWith("{\"order\":" + Orders.number(index) + ","),
                    "A message is the wrong one");
        });
    }

    private static double[] time(int times, IntConsumer work) {
        return IntStream.range(0, times)
                .mapToDouble(round -> {
                    long start = System.nanoTime();
                    work.accept(round);
                    return (System.nanoTime() - start) / 1e6;
                })
                .toArray();
    }

    private static double note(List<List<String>> lines, int line, String name, double[] millis) {
        if (line == lines.size()) {
            lines.add(new ArrayList<>(List.of(name)));
        }
        double median = Results.median(DoubleStream.of(millis));
        lines.get(line)
                .add("%,.0f (%,.0f)"
                        .formatted(median, DoubleStream.of(millis).max().orElseThrow()));
        return median;
    }

    private Client java(@Nullable String snapshot) {
        return new Client() {
            @Override
            public DeadLetterPage search(@Nullable String text, @Nullable String page) {
                return fixture.operations.search(
                        DeadLetterFixture.QUEUE, new Selection(text, null, null, null, null, snapshot), PAGE, page);
            }

            @Override
            public DeadLetterPage.Detail message(String id) {
                return fixture.operations.message(DeadLetterFixture.QUEUE, id, snapshot);
            }
        };
    }

    private Client http(@Nullable String snapshot) {
        String named = "?" + parameter("snapshot", snapshot);
        return new Client() {
            @Override
            public DeadLetterPage search(@Nullable String text, @Nullable String page) {
                return get(named + "&" + parameter("q", text) + "&" + parameter("page", page), DeadLetterPage.class);
            }

            @Override
            public DeadLetterPage.Detail message(String id) {
                return get("/messages/" + id + named, DeadLetterPage.Detail.class);
            }
        };
    }

    private static String parameter(String name, @Nullable String value) {
        return name + "=" + (value == null ? "" : URLEncoder.encode(value, UTF_8));
    }

    private <T> T get(String path, Class<T> type) {
        HttpRequest request =
                HttpRequest.newBuilder(URI.create(fixture.url + path)).build();
        HttpResponse<String> answer = Unchecked.get(() -> http.send(request, HttpResponse.BodyHandlers.ofString()));
        Assert.state(answer.statusCode() == 200, answer::body);
        return JsonMapper.shared().readValue(answer.body(), type);
    }
}
