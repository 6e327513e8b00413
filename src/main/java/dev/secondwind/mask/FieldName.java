package dev.secondwind.mask;

/**
 * The name in front of a {@code :}, {@code =} or {@code >}.
 *
 * @param quoteEnd the end of the quote that follows it, or its own end
 */
record FieldName(int start, int end, int quoteEnd) {

    static final int LONGEST = 100;

    static FieldName before(String text, int separator) {
        int floor = Math.max(0, separator - LONGEST);
        int quoteEnd = CharClass.BLANK.back(text, separator, floor);
        int end = CharClass.QUOTE.back(text, quoteEnd, floor);
        CharClass chars = CharClass.NAME;
        if (end < quoteEnd) {
            chars = CharClass.QUOTED_NAME;
        } else if (text.startsWith("]", end - 1) || text.regionMatches(true, end - 3, "%5D", 0, 3)) {
            chars = CharClass.INDEXED_NAME;
        }
        int start = chars.back(text, end, floor);
        // "Queue [tokens]: not found" is prose, unlike "[token] => abc".
        boolean prose = chars == CharClass.INDEXED_NAME && text.charAt(start) == '[' && text.charAt(separator) != '=';
        return new FieldName(prose ? end : start, end, quoteEnd);
    }

    /** With the word before it, as in "API key" or "api.key"; or this name, if there is none. */
    FieldName withWordBefore(String text) {
        boolean joined = !isQuoted() && start > 0 && start < end && " .".indexOf(text.charAt(start - 1)) >= 0;
        return joined
                ? new FieldName(CharClass.NAME.back(text, start - 1, Math.max(0, start - LONGEST)), end, quoteEnd)
                : this;
    }

    boolean isQuoted() {
        return end < quoteEnd;
    }

    /** @param word in lower-case ASCII */
    boolean endsWith(String text, String word) {
        int from = end - word.length();
        return from >= start
                && (text.charAt(from) | 0x20) == word.charAt(0)
                && text.regionMatches(true, from, word, 0, word.length());
    }

    String in(String text) {
        return text.substring(start, end);
    }
}
