package dev.secondwind.operations.job;

import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.json.JsonFactory;

/** Checks that a text is one JSON value. It needs Jackson. */
final class JsonSyntax {

    /** No value is built, and the size of a body that can be edited is limited. */
    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(Integer.MAX_VALUE)
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxNameLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private JsonSyntax() {}

    /** Null if there is none. The parser's own words are left out, as they quote the text. */
    static @Nullable String fault(String text) {
        try (JsonParser parser =
                JSON.createParser(ObjectReadContext.empty(), text.startsWith("\uFEFF") ? text.substring(1) : text)) {
            if (parser.nextToken() == null) {
                return "it is empty";
            }
            parser.skipChildren().finishToken();
            return parser.nextToken() == null ? null : "more follows its end" + at(parser.currentTokenLocation());
        } catch (JacksonException e) {
            return "there is a fault" + at(e.getLocation());
        }
    }

    private static String at(@Nullable TokenStreamLocation place) {
        return place == null ? "" : " at line %d, column %d".formatted(place.getLineNr(), place.getColumnNr());
    }
}
