package dev.secondwind.mask;

import java.util.List;
import java.util.stream.Stream;

/** Tells a name that holds a secret word, ignoring case and punctuation. It is asked about each field of each message. */
final class SecretNames {

    private static final List<String> WORDS = List.of(
            "password",
            "passwd",
            "passphrase",
            "pwd",
            "secret",
            "token",
            "credential",
            "authorization",
            "cookie",
            "apikey",
            "accesskey",
            "privatekey",
            "signature",
            "sessionid",
            "jwt",
            "cardnumber",
            "creditcard",
            "cvv",
            "cvc");

    private static final char PUNCTUATION = 0;
    private static final char[] FOLDED = new char[128];

    /** Four bits of each of four letters. */
    private static final int ENDINGS = 1 << 16;

    static {
        for (char c = 0; c < FOLDED.length; c++) {
            FOLDED[c] = fold(c);
        }
    }

    private final List<String> words;

    /** Whether a word may end in these letters. Most names have no such place, and are passed in one go. */
    private final boolean[] endings = new boolean[ENDINGS];

    SecretNames(List<String> more) {
        this.words = Stream.concat(WORDS.stream(), more.stream())
                .map(word -> letters(word, 0, word.length()))
                .filter(word -> !word.isEmpty())
                .toList();
        for (String word : words) {
            int ending = word.chars().reduce(0, SecretNames::append);
            // Any letters can stand before a shorter word.
            for (int step = 1 << (4 * Math.min(4, word.length())); ending < ENDINGS; ending += step) {
                endings[ending] = true;
            }
        }
    }

    boolean isSecret(String text, int start, int end) {
        int ending = 0;
        for (int at = start; at < end; at++) {
            char c = letter(text, at);
            if (c != PUNCTUATION) {
                ending = append(ending, c);
                if (endings[ending]) {
                    return hasWord(letters(text, start, end));
                }
            }
        }
        return false;
    }

    private boolean hasWord(String letters) {
        for (String word : words) {
            if (letters.contains(word)) {
                return true;
            }
        }
        return false;
    }

    private static int append(int ending, int letter) {
        return ((ending << 4) | (letter & 15)) & (ENDINGS - 1);
    }

    private static String letters(String text, int start, int end) {
        StringBuilder letters = new StringBuilder(end - start);
        for (int at = start; at < end; at++) {
            char c = letter(text, at);
            if (c != PUNCTUATION) {
                letters.append(c);
            }
        }
        return letters.toString();
    }

    private static char letter(String text, int at) {
        char c = text.charAt(at);
        return c < FOLDED.length ? FOLDED[c] : fold(c);
    }

    private static char fold(char c) {
        return Character.isLetterOrDigit(c) ? Character.toLowerCase(c) : PUNCTUATION;
    }
}
