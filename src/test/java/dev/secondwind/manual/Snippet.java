package dev.secondwind.manual;

import java.nio.file.Path;

/**
 * A fenced block of a page.
 *
 * @param line the number of its first line of code
 */
record Snippet(Path page, int line, String language, String code) {

    @Override
    public String toString() {
        return page + ":" + line;
    }
}
