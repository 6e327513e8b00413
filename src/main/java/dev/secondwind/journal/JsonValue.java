package dev.secondwind.journal;

import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.filter.FilteringParserDelegate;
import tools.jackson.core.filter.JsonPointerBasedFilter;
import tools.jackson.core.filter.TokenFilter;
import tools.jackson.core.json.JsonFactory;

/** Reads one value out of a JSON body, and no further than it has to. The only class here that needs Jackson. */
final class JsonValue {

    private final JsonFactory json = new JsonFactory();
    private final TokenFilter filter;

    JsonValue(String pointer) {
        this.filter = new JsonPointerBasedFilter(pointer);
    }

    /** Null unless the body is JSON and has text or a number there. */
    @Nullable
    String in(byte[] body) {
        try (JsonParser parser = new FilteringParserDelegate(
                json.createParser(ObjectReadContext.empty(), body),
                filter,
                TokenFilter.Inclusion.ONLY_INCLUDE_ALL,
                false)) {
            JsonToken token = parser.nextToken();
            return token != null && (token == JsonToken.VALUE_STRING || token.isNumeric()) ? parser.getString() : null;
        } catch (JacksonException e) {
            return null;
        }
    }
}
