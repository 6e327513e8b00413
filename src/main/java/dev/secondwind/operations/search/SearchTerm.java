package dev.secondwind.operations.search;

import dev.secondwind.operations.search.MessageField.Kind;
import dev.secondwind.operations.search.MessageField.Searchable;

/** One condition of a search. */
sealed interface SearchTerm {

    /** Where in the field it holds, or -1. */
    int find(MessageField field);

    /** A word or a phrase, anywhere. */
    record AnyText(TextMatcher text) implements SearchTerm {
        @Override
        public int find(MessageField field) {
            return isSearched(field) ? text.find(field.bytes(), field.start(), field.end()) : -1;
        }
    }

    record WholeNumber(TextMatcher digits) implements SearchTerm {
        @Override
        public int find(MessageField field) {
            int at = field.searchable() == Searchable.ALL ? digits.find(field.bytes(), field.start(), field.end()) : -1;
            while (at >= 0 && !NumberBoundaries.standsAlone(field, at, at + digits.length())) {
                at = digits.find(field.bytes(), at + 1, field.end());
            }
            return at;
        }
    }

    /** The whole value of a header, a property or a name within a text; or else the term as it was typed. */
    final class NamedValue implements SearchTerm {

        private static final String QUOTES = "\"'\\";
        private static final String SPACES = " \t\r\n";

        private static final int MAX_SKIPPED = 200;

        private final String name;
        private final TextMatcher nameText;
        private final JsonPath path;
        private final TextMatcher value;
        private final boolean number;
        private final TextMatcher typed;
        private final int typedBeforeValue;

        /** The term was typed as {@code before + value + after}. */
        NamedValue(String name, String before, String value, String after) {
            this.name = name;
            this.nameText = new TextMatcher(name);
            this.path = JsonPath.of(name);
            this.value = new TextMatcher(value);
            this.number = NumberBoundaries.isNumber(value);
            this.typed = new TextMatcher(before + value + after);
            this.typedBeforeValue = new TextMatcher(before).length();
        }

        @Override
        public int find(MessageField field) {
            if (field.searchable() != Searchable.NONE && name.equalsIgnoreCase(field.name()) && isValueOf(field)) {
                return field.start();
            }
            JsonPath.Cursor cursor = null;
            int at = isSearched(field) ? value.find(field.bytes(), field.start(), field.end()) : -1;
            for (; at >= 0; at = value.find(field.bytes(), at + 1, field.end())) {
                int before = back(field, back(field, at, QUOTES), SPACES) - 1;
                int separator = field.at(before);
                boolean named = separator == ':' || separator == '=' || separator == '>';
                boolean whole = (named || separator == '[' || separator == ',') && endsAt(field, at);
                if (isAsTyped(field, at) || (whole && named && followsName(field, before))) {
                    return at;
                }
                if (whole && field.kind() == Kind.BODY && !(named && path.isOneKey())) {
                    cursor = cursor == null ? path.new Cursor(field) : cursor;
                    if (cursor.leadsTo(at)) {
                        return at;
                    }
                }
            }
            return -1;
        }

        /** An exception also goes by its name without the package. */
        private boolean isValueOf(MessageField field) {
            int start = field.end() - value.length();
            boolean type = field.kind() == Kind.FACT && field.name().equals(MaskedMessage.EXCEPTION);
            return field.kind() != Kind.HEADER_NAME
                    && value.isAt(field, start)
                    && (start == field.start() || (type && ".$".indexOf(field.at(start - 1)) >= 0));
        }

        private boolean isAsTyped(MessageField field, int at) {
            int start = at - typedBeforeValue;
            return typed.isAt(field, start) && (!number || (!isInName(field, start - 1) && endsAt(field, at)));
        }

        private boolean followsName(MessageField field, int separator) {
            int start = back(field, back(field, separator, SPACES), QUOTES) - nameText.length();
            return nameText.isAt(field, start) && !isInName(field, start - 1);
        }

        /** Whether the value that begins here is no longer than the wanted one. */
        private boolean endsAt(MessageField field, int start) {
            int end = start + value.length();
            int opening = field.at(start - 1);
            if (opening == '"' || opening == '\'') {
                return field.at(end) == opening || (field.at(end) == '\\' && field.at(start - 2) == '\\');
            }
            return !isInName(field, end) && !(".@".indexOf(field.at(end)) >= 0 && isInName(field, end + 1));
        }

        private static boolean isInName(MessageField field, int index) {
            int c = field.at(index);
            return field.isLetter(index) || field.isDigit(index) || c == '_' || c == '-' || c >= 128;
        }

        private static int back(MessageField field, int from, String over) {
            int at = from;
            while (from - at < MAX_SKIPPED && over.indexOf(field.at(at - 1)) >= 0) {
                at--;
            }
            return at;
        }
    }

    private static boolean isSearched(MessageField field) {
        return field.searchable() == Searchable.ALL || field.searchable() == Searchable.NO_NUMBERS;
    }
}
