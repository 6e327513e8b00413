package dev.secondwind.operations.search;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterPage.Match;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.operations.search.MessageField.Form;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text of a search: terms that must all match. Nothing is a syntax error, as people paste parts of messages. Used by
 * one thread, on the messages of one snapshot.
 */
final class SearchQuery {

    private static final Pattern TERM = Pattern.compile("""
            (?: "(?<quotedName>[^"]++)" | (?<name>[\\p{L}_$/][^\\s"=:]*+) ) \\s*+ [=:] \\s*+
                (?: "(?<quotedValue>[^"]++)" | (?<value>[^\\s"=:,]\\S*?) ) ,? (?!\\S)
            | "(?<phrase>[^"]++)" (?!\\S)
            | \\S++
            """, Pattern.COMMENTS);

    private static final int MAX_MATCHES = 5;
    private static final int CHARS_BEFORE = 40;
    private static final int CHARS_AFTER = 80;
    private static final byte YES = 1;
    private static final byte NO = 2;

    private final List<SearchTerm> terms = new ArrayList<>();

    /** For each term, what is known about each shared field. */
    private final byte[][] verdicts;

    SearchQuery(String text) {
        for (Matcher found = TERM.matcher(text); found.find(); ) {
            terms.add(term(text, found));
        }
        this.verdicts = new byte[terms.size()][0];
    }

    boolean test(MaskedMessage message) {
        for (int term = 0; term < terms.size(); term++) {
            if (firstField(term, message.fields()) < 0) {
                return false;
            }
        }
        return true;
    }

    /** Where each term matched first. */
    List<Match> matches(MaskedMessage message) {
        Set<Match> matches = new LinkedHashSet<>();
        List<MessageField> fields = message.fields();
        for (int term = 0; term < terms.size() && matches.size() < MAX_MATCHES; term++) {
            int index = firstField(term, fields);
            if (index >= 0) {
                index = mostReadable(terms.get(term), fields, index);
                MessageField field = fields.get(index);
                int at = field.text(field.start(), terms.get(term).find(field)).length();
                String text = fields.get(field.form() == Form.FOLDED ? index - 1 : index)
                        .text();
                matches.add(new Match(SafeText.line(field.name(), 255), excerpt(text, at)));
            }
        }
        return List.copyOf(matches);
    }

    /** A field's decoded form, if it has one and the term holds there too. */
    private static int mostReadable(SearchTerm term, List<MessageField> fields, int index) {
        for (int i = index + 1; i < fields.size() && fields.get(i).form() != Form.SHOWN; i++) {
            if (fields.get(i).form() == Form.DECODED && term.find(fields.get(i)) >= 0) {
                return i;
            }
        }
        return index;
    }

    private static SearchTerm term(String text, Matcher found) {
        String value = found.group("quotedValue") != null ? "quotedValue" : "value";
        if (found.group(value) != null && found.group("phrase") == null) {
            String name = found.group("quotedName");
            return new SearchTerm.NamedValue(
                    name != null ? name : found.group("name"),
                    text.substring(found.start(), found.start(value)),
                    found.group(value),
                    value.equals("value") ? "" : "\"");
        }
        TextMatcher matcher = new TextMatcher(requireNonNullElse(found.group("phrase"), found.group()));
        return NumberBoundaries.isNumber(found.group())
                ? new SearchTerm.WholeNumber(matcher)
                : new SearchTerm.AnyText(matcher);
    }

    private int firstField(int term, List<MessageField> fields) {
        SearchTerm wanted = terms.get(term);
        for (int i = 0; i < fields.size(); i++) {
            MessageField field = fields.get(i);
            if (field.shared() < 0 ? wanted.find(field) >= 0 : holdsInShared(term, field)) {
                return i;
            }
        }
        return -1;
    }

    private boolean holdsInShared(int term, MessageField field) {
        int number = field.shared();
        if (number >= verdicts[term].length) {
            verdicts[term] = Arrays.copyOf(verdicts[term], 2 * number + 1);
        }
        if (verdicts[term][number] == 0) {
            verdicts[term][number] = terms.get(term).find(field) >= 0 ? YES : NO;
        }
        return verdicts[term][number] == YES;
    }

    private static String excerpt(String text, int at) {
        int start = Math.max(0, at - CHARS_BEFORE);
        int end = Math.min(text.length(), at + CHARS_AFTER);
        start += start > 0 && Character.isLowSurrogate(text.charAt(start)) ? 1 : 0;
        end += end < text.length() && Character.isLowSurrogate(text.charAt(end)) ? 1 : 0;
        return (start > 0 ? "..." : "")
                + SafeText.line(text.substring(start, end), Integer.MAX_VALUE).strip()
                + (end < text.length() ? "..." : "");
    }
}
