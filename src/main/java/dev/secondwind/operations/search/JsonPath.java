package dev.secondwind.operations.search;

import java.util.List;
import java.util.stream.Stream;

/**
 * A path such as {@code customer.city}, {@code $.items[0].sku} or {@code /account/id}. One that does not start at the
 * root matches at any depth, and an index that is left out matches every item.
 */
final class JsonPath {

    private static final int MAX_DEPTH = 32;
    private static final int NOT_AN_ARRAY = -1;

    private final boolean fromRoot;
    private final TextMatcher[] keys;

    /** Each key as an index, or -1. */
    private final int[] indexes;

    private JsonPath(boolean fromRoot, List<String> keys) {
        this.fromRoot = fromRoot;
        this.keys = keys.stream().map(TextMatcher::new).toArray(TextMatcher[]::new);
        this.indexes = keys.stream()
                .mapToInt(key -> key.matches("[0-9]{1,9}") ? Integer.parseInt(key) : -1)
                .toArray();
    }

    static JsonPath of(String path) {
        boolean pointer = path.startsWith("/");
        boolean dollar = path.startsWith("$.") || path.startsWith("$[");
        return new JsonPath(
                pointer || dollar,
                Stream.of(path.substring(dollar ? 1 : 0).split(pointer ? "/" : "[.\\[\\]]"))
                        .filter(key -> !key.isEmpty() && !key.equals("*"))
                        .toList());
    }

    boolean isOneKey() {
        return !fromRoot && keys.length == 1;
    }

    /** Goes through a text once. It is no parser, as the JSON in a dead letter is often broken, and masks break more. */
    final class Cursor {

        private final MessageField field;
        private final int[] keyStarts = new int[MAX_DEPTH];
        private final int[] keyEnds = new int[MAX_DEPTH];
        private final int[] items = new int[MAX_DEPTH];
        private int depth;
        private int position;
        private int stringStart = -1;
        private int stringEnd = -1;

        Cursor(MessageField field) {
            this.field = field;
            this.position = field.start();
        }

        /** Whether a value at the path begins here, after any quote. The offsets must come in ascending order. */
        boolean leadsTo(int offset) {
            while (position < offset) {
                step();
            }
            return (offset > stringEnd || offset == stringStart) && depth > 0 && depth <= MAX_DEPTH && matches();
        }

        private void step() {
            byte[] bytes = field.bytes();
            byte b = bytes[position++];
            int top = Math.min(Math.max(depth, 1), MAX_DEPTH) - 1;
            if (b == '"') {
                int at = position;
                while (at < field.end() && bytes[at] != '"') {
                    at += bytes[at] == '\\' ? 2 : 1;
                }
                stringStart = position;
                stringEnd = Math.min(at, field.end());
                position = at + 1;
            } else if (b == '{' || b == '[') {
                if (depth < MAX_DEPTH) {
                    items[depth] = b == '[' ? 0 : NOT_AN_ARRAY;
                    keyEnds[depth] = keyStarts[depth];
                }
                depth++;
            } else if (b == '}' || b == ']') {
                depth = Math.max(0, depth - 1);
            } else if (b == ':' && depth <= MAX_DEPTH) {
                keyStarts[top] = stringStart;
                keyEnds[top] = stringEnd;
            } else if (b == ',' && depth <= MAX_DEPTH) {
                keyEnds[top] = keyStarts[top];
                items[top] += items[top] == NOT_AN_ARRAY ? 0 : 1;
            }
        }

        private boolean matches() {
            int key = keys.length - 1;
            for (int level = depth - 1; level >= 0 && (key >= 0 || fromRoot); level--) {
                if (items[level] != NOT_AN_ARRAY) {
                    key -= key >= 0 && indexes[key] == items[level] ? 1 : 0;
                } else if (key < 0 || !keys[key--].is(field.bytes(), keyStarts[level], keyEnds[level])) {
                    return false;
                }
            }
            return key < 0;
        }
    }
}
