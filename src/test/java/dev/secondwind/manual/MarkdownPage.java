package dev.secondwind.manual;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.rig.Unchecked;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** @param prose the page without its fenced blocks */
record MarkdownPage(Path path, String prose, List<Snippet> snippets) {

    private static final Pattern FENCE = Pattern.compile("(?ms)^ *(`{3,}) *(\\w*)[^\\n]*\\n(.*?)^ *\\1 *$");
    private static final Pattern CODE_SPAN = Pattern.compile("`[^`]*`");
    private static final Pattern LINK = Pattern.compile("(?m)(?:]\\(|^\\[[^]^]+]: +)([^)\\s]+)");
    private static final Pattern ABSOLUTE = Pattern.compile("[a-z]+:.*");
    private static final Pattern HEADING = Pattern.compile("(?m)^#{1,6} +(.*)$");

    static MarkdownPage read(Path path) {
        String text = Unchecked.get(() -> Files.readString(path)).replace("\r\n", "\n");
        List<Snippet> snippets = FENCE.matcher(text)
                .results()
                .map(block -> new Snippet(
                        path,
                        (int) text.substring(0, block.start(3)).lines().count() + 1,
                        block.group(2),
                        block.group(3)))
                .toList();
        return new MarkdownPage(path, FENCE.matcher(text).replaceAll(""), snippets);
    }

    /** The relative links whose file or heading does not exist. */
    List<String> brokenLinks() {
        List<String> broken = new ArrayList<>();
        for (Matcher link = LINK.matcher(CODE_SPAN.matcher(prose).replaceAll("")); link.find(); ) {
            if (!ABSOLUTE.matcher(link.group(1)).matches() && !exists(link.group(1))) {
                broken.add(link.group(1));
            }
        }
        return broken;
    }

    private boolean exists(String link) {
        String[] parts = URLDecoder.decode(link, UTF_8).split("#", 2);
        Path target = parts[0].isEmpty() ? path : path.resolveSibling(parts[0]);
        boolean toHeading = parts.length == 2 && target.toString().endsWith(".md");
        return Files.exists(target) && (!toHeading || read(target).anchors().contains(parts[1]));
    }

    /** As GitHub makes them from the headings. */
    private Set<String> anchors() {
        Set<String> anchors = new HashSet<>();
        for (Matcher heading = HEADING.matcher(prose); heading.find(); ) {
            String first = heading.group(1)
                    .strip()
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("]\\([^)]*\\)|[^\\p{L}\\p{N} _-]", "")
                    .replace(' ', '-');
            String anchor = first;
            for (int repeat = 1; !anchors.add(anchor); repeat++) {
                anchor = first + "-" + repeat;
            }
        }
        return anchors;
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
