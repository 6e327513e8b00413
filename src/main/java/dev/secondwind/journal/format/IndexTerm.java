package dev.secondwind.journal.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.zip.CRC32C;

/** What the index can find. The letters and the hash are stored. */
public enum IndexTerm {
    ID('i'),
    BUSINESS_KEY('k'),
    TOPIC('t');

    private final char letter;

    IndexTerm(char letter) {
        this.letter = letter;
    }

    public int hash(String text) {
        CRC32C crc = new CRC32C();
        crc.update(letter);
        crc.update(text.getBytes(UTF_8));
        return (int) crc.getValue();
    }
}
