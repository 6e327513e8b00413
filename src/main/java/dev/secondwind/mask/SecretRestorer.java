package dev.secondwind.mask;

import static dev.secondwind.mask.Secrets.MASK;

import dev.secondwind.envelope.SafeText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.util.Assert;

/**
 * Puts the secrets back into an edit of a masked text. All masks look alike, so it refuses wherever it cannot be sure
 * which secret one stands for.
 */
public final class SecretRestorer {

    private static final String ADVICE = "Undo that, or type the real value in place of " + MASK;
    private static final Pattern WORD = Pattern.compile("[^\\s\"',:;=&<>{}\\[\\]]++");

    private final Secrets secrets;
    private final String original;
    private final String shown;
    private final List<Span> hidden;

    public SecretRestorer(Secrets secrets, String original) {
        this.secrets = secrets;
        this.original = original;
        this.hidden = secrets.spans(original);
        this.shown = Secrets.replace(original, hidden, Span::masked);
    }

    /** The text that the operator started from. */
    public String shown() {
        return shown;
    }

    /** @throws IllegalArgumentException with the reason, which quotes no value */
    public String restore(String edited) {
        if (edited.equals(shown)) {
            return original;
        }
        List<Span> spans = secrets.spans(edited);
        requireNoStrayMask(edited, spans);
        Map<String, List<Span>> before = byName(hidden);
        Map<String, List<Span>> after = byName(spans);
        Set<String> kept = spans.stream()
                .filter(span -> isMask(span, edited))
                .map(Span::name)
                .collect(Collectors.toSet());
        for (String name : kept) {
            Assert.isTrue(before.containsKey(name), () -> refusal("adds or renames the masked '%s'", name));
            Assert.isTrue(
                    before.get(name).size()
                            == after.getOrDefault(name, List.of()).size(),
                    () -> refusal("adds or removes one of several masked '%s'", name));
        }
        kept.removeIf(name -> before.getOrDefault(name, List.of()).size() == 1);
        if (!kept.isEmpty()) {
            requireSameOrder(kept, edited, spans);
        }
        Map<String, Integer> seen = new HashMap<>();
        String restored = Secrets.replace(edited, spans, span -> {
            int index = seen.merge(span.name(), 1, Integer::sum) - 1;
            if (!isMask(span, edited)) {
                return span.in(edited);
            }
            Span source = before.getOrDefault(span.name(), List.of()).get(index);
            Assert.isTrue(
                    source.masked().equals(span.masked()),
                    () -> refusal("changes the quotes of the masked '%s'", span.name()));
            return source.in(original);
        });
        // A secret that lacks its closing quote would take in what was typed after it.
        Assert.isTrue(
                secrets.mask(restored).equals(secrets.mask(edited)),
                "A masked value does not fit the edited text around it, as when it lacks its closing quote. " + ADVICE);
        return restored;
    }

    private static boolean isMask(Span span, String text) {
        return span.in(text).equals(span.masked());
    }

    /** Stars that stand for no secret may only be those that the original had, after the same word. */
    private void requireNoStrayMask(String edited, List<Span> spans) {
        for (Span span : spans) {
            String value = span.in(edited).replaceAll("[\"'\\\\]", "");
            Assert.isTrue(
                    isMask(span, edited) || !(value.contains(MASK) || value.matches("\\*++")),
                    () -> refusal("changes only a part of the masked '%s'", span.name()));
        }
        Map<String, Integer> stars = new HashMap<>();
        countStars(Secrets.replace(original, hidden, span -> ""), -1, stars);
        countStars(Secrets.replace(edited, spans, span -> ""), 1, stars);
        stars.forEach((word, more) -> Assert.isTrue(
                more <= 0,
                () -> refusal("has " + MASK + " after '%s', as when a masked field is renamed or moved", word)));
    }

    private static void countStars(String text, int each, Map<String, Integer> byWordBefore) {
        String before = "";
        for (String word : words(text)) {
            if (word.contains(MASK)) {
                byWordBefore.merge(before, each, Integer::sum);
            }
            before = word;
        }
    }

    /**
     * Secrets of one name are told apart by their order alone. Entries cannot change places unless some of their words
     * pass a mask, from one stretch between masks to another.
     */
    private void requireSameOrder(Set<String> names, String edited, List<Span> spans) {
        List<Span> before = secrets.spans(shown).stream()
                .filter(span -> names.contains(span.name()))
                .toList();
        List<Span> after =
                spans.stream().filter(span -> names.contains(span.name())).toList();
        String refusal = refusal(
                "seems to reorder entries that each have a masked '%s'",
                names.stream().sorted().findFirst().orElseThrow());
        Assert.isTrue(
                before.stream()
                        .map(Span::name)
                        .toList()
                        .equals(after.stream().map(Span::name).toList()),
                refusal);
        Map<String, Boolean> gained = new HashMap<>();
        for (int i = 0; i <= before.size(); i++) {
            List<String> was = words(stretch(shown, before, i));
            List<String> is = words(stretch(edited, after, i));
            if (!was.equals(is)) {
                Map<String, Integer> change = new HashMap<>();
                countPhrases(was, -1, change);
                countPhrases(is, 1, change);
                change.values().removeIf(more -> more == 0);
                Assert.isTrue(!change.isEmpty(), refusal);
                change.forEach((phrase, more) ->
                        Assert.isTrue(gained.computeIfAbsent(phrase, unused -> more > 0) == more > 0, refusal));
            }
        }
    }

    /** Each word, and each with the word before it, as two entries can have the same words in other fields. */
    private static void countPhrases(List<String> words, int each, Map<String, Integer> counts) {
        String before = "";
        for (String word : words) {
            counts.merge(word, each, Integer::sum);
            counts.merge(before + " " + word, each, Integer::sum);
            before = word;
        }
    }

    private static String stretch(String text, List<Span> spans, int index) {
        return text.substring(
                index == 0 ? 0 : spans.get(index - 1).end(),
                index == spans.size() ? text.length() : spans.get(index).start());
    }

    private static List<String> words(String text) {
        return WORD.matcher(text).results().map(MatchResult::group).toList();
    }

    private static Map<String, List<Span>> byName(List<Span> spans) {
        return spans.stream().collect(Collectors.groupingBy(Span::name));
    }

    private static String refusal(String what, String name) {
        return "The edit %s, so the secret cannot be put back. %s"
                .formatted(what.formatted(SafeText.line(name, FieldName.LONGEST)), ADVICE);
    }
}
