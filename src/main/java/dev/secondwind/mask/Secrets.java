package dev.secondwind.mask;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/**
 * Masks values whose names look secret. It works on text and not on a parsed tree, as the JSON in a dead letter is often
 * broken, and exceptions quote parts of it.
 */
public final class Secrets {

    public static final String MASK = "******";

    /** How often a text is decoded, as for a URL within a URL within JSON. The limit keeps masking linear. */
    private static final int MAX_DECODINGS = 3;

    private final SecretNames names;
    private final SecretFinder finder;

    /** @param more words that make a name secret, besides the usual ones */
    public Secrets(List<String> more) {
        this.names = new SecretNames(more);
        this.finder = new SecretFinder(names);
    }

    public boolean isSecret(String name) {
        return names.isSecret(name, 0, name.length());
    }

    /** Changes nothing but the secret values, even where the text is escaped. */
    public String mask(String text) {
        return replace(text, spans(text), Span::masked);
    }

    static String replace(String text, List<Span> spans, Function<Span, String> replacement) {
        if (spans.isEmpty()) {
            return text;
        }
        StringBuilder out = new StringBuilder(text.length());
        int copied = 0;
        for (Span span : spans) {
            out.append(text, copied, span.start()).append(replacement.apply(span));
            copied = span.end();
        }
        return out.append(text, copied, text.length()).toString();
    }

    List<Span> spans(String text) {
        return spans(text, MAX_DECODINGS);
    }

    /** Both as written and decoded, since decoding shows more names, but {@code pwd=a%20b} would end at its space. */
    private List<Span> spans(String text, int decodings) {
        List<Span> spans = finder.find(text);
        DecodedText decoded = decodings == 0 ? null : DecodedText.of(text, spans);
        if (decoded == null) {
            return spans;
        }
        spans(decoded.text(), decodings - 1).forEach(span -> spans.add(decoded.inSource(span)));
        spans.sort(Comparator.comparingInt(Span::start));
        return joinOverlaps(spans);
    }

    private static List<Span> joinOverlaps(List<Span> sorted) {
        List<Span> joined = new ArrayList<>();
        for (Span span : sorted) {
            int last = joined.size() - 1;
            if (last >= 0 && span.start() < joined.get(last).end()) {
                joined.set(last, joined.get(last).extendedTo(span.end()));
            } else {
                joined.add(span);
            }
        }
        return joined;
    }
}
