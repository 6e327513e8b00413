package dev.secondwind.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;

/** Orders as a shop would send them, no two alike. The same index always gives the same order. */
final class Orders {

    static final List<String> CITIES = List.of("Berlin", "München", "Lyon", "Łódź", "Porto", "Malmö", "Leeds");
    static final List<String> TENANTS = List.of("acme", "globex", "initech", "umbrella", "hooli");

    private static final int FIRST_NUMBER = 1_000;
    private static final List<String> NAMES =
            List.of("Zoë Martin", "Émile Roux", "Max Weber", "Ana Costa", "Li Wei", "Sam Okafor", "Ida Berg");
    private static final List<String> COLOURS = List.of("Blue", "Green", "Small", "Striped", "Oak", "Linen", "Steel");
    private static final List<String> GOODS =
            List.of("enamel mug", "desk lamp", "notebook", "tea towel", "door mat", "kettle", "bookend", "cushion");

    private Orders() {}

    /** No other whole number of an order has four digits. */
    static int number(int index) {
        return FIRST_NUMBER + index;
    }

    static String id(int index) {
        SplittableRandom random = new SplittableRandom(~index);
        return new UUID(random.nextLong(), random.nextLong()).toString();
    }

    static String traceparent(int index) {
        return "00-" + id(-index - 1).replace("-", "") + "-" + HexFormat.of().toHexDigits(index * 0x9e3779b97f4a7c15L)
                + "-01";
    }

    /** With a token to mask, and as many items as fit. */
    static byte[] body(int index, int size) {
        SplittableRandom random = new SplittableRandom(index);
        StringBuilder json = new StringBuilder(size)
                .append("{\"order\":")
                .append(number(index))
                .append(",\"customer\":{\"name\":\"")
                .append(pick(NAMES, random))
                .append("\",\"email\":\"c")
                .append(Long.toString(random.nextLong(1L << 40), 36))
                .append("x@example.org\",\"city\":\"")
                .append(CITIES.get(index % CITIES.size()))
                .append("\"},\"paymentToken\":\"")
                .append(Long.toHexString(random.nextLong()))
                .append("\",\"items\":[");
        while (json.length() < size - 100) {
            json.append("{\"sku\":\"")
                    .append((char) ('A' + random.nextInt(26)))
                    .append('-')
                    .append(random.nextInt(100, 1_000))
                    .append("\",\"title\":\"")
                    .append(pick(COLOURS, random))
                    .append(' ')
                    .append(pick(GOODS, random))
                    .append("\",\"quantity\":")
                    .append(random.nextInt(1, 10))
                    .append(",\"price\":")
                    .append(random.nextInt(1, 200))
                    .append('.')
                    .append(random.nextInt(10, 100))
                    .append("},");
        }
        json.append("{}],\"shipping\":{\"method\":\"express\"}}");
        return json.append(" ".repeat(Math.max(0, size - json.length())))
                .toString()
                .getBytes(UTF_8);
    }

    private static String pick(List<String> words, SplittableRandom random) {
        return words.get(random.nextInt(words.size()));
    }
}
