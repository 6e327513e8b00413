package dev.secondwind.envelope;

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
final class JsonPointerReader {

    private final JsonFactory json = new JsonFactory();
    private final TokenFilter filter;

    JsonPointerReader(String pointer) {
        this.filter = new JsonPointerBasedFilter(pointer);
    }

    /**
     * Text or a number as text, any other value as its token, and null for none.
     *
     * @throws IllegalArgumentException if the body is no JSON
     */
    @Nullable
    Object in(byte[] body) {
        try (JsonParser parser = new FilteringParserDelegate(
                json.createParser(ObjectReadContext.empty(), body),
                filter,
                TokenFilter.Inclusion.ONLY_INCLUDE_ALL,
                false)) {
            JsonToken token = parser.nextToken();
            if (token == null || token == JsonToken.VALUE_NULL) {
                return null;
            }
            return token == JsonToken.VALUE_STRING || token.isNumeric() ? parser.getString() : token;
        } catch (JacksonException e) {
            // Without the cause, which quotes the body.
            throw new IllegalArgumentException("the body is not JSON");
        }
    }
}
