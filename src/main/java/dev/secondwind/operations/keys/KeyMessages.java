package dev.secondwind.operations.keys;

import dev.secondwind.BlockedKeyPage;
import dev.secondwind.control.ControlMessage;
import dev.secondwind.mask.Secrets;
import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.CoveredQueue;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The control messages in which one instance asks about a queue's keys, and the active one answers. */
final class KeyMessages {

    static final String TOPIC = "keys";
    static final String COUNT = "count";
    static final String LIST = "list";
    static final String RELEASE = "release";
    static final String ANSWER = "answer";

    private KeyMessages() {}

    /** @param secrets the asking instance's words, which the answer must mask too */
    static ControlMessage question(String type, String queue, List<String> secrets, Map<String, String> more) {
        Map<String, String> fields = new HashMap<>(more);
        fields.put("id", UUID.randomUUID().toString());
        fields.put("queue", queue);
        fields.put("secrets", String.join("\n", secrets));
        return new ControlMessage(type, fields);
    }

    /** Null for a question of a later release. */
    static @Nullable ControlMessage answer(
            ControlMessage question, CoveredQueue queue, BlockedKeys keys, List<String> secrets) {
        List<String> words =
                Stream.concat(secrets.stream(), question.get("secrets").lines()).toList();
        KeyListing listing = new KeyListing(queue, keys, new Secrets(words));
        Map<String, String> fields = new HashMap<>(Map.of("id", question.get("id"), "queue", queue.name()));
        switch (question.type()) {
            case COUNT -> fields.put("blocked", String.valueOf(keys.count()));
            case LIST -> {
                BlockedKeyPage page = listing.page(question.get("filter"), (int) question.number("size"));
                fields.put("blocked", String.valueOf(page.blocked()));
                fields.put("waiting", String.valueOf(page.waiting()));
                fields.put("total", String.valueOf(page.total()));
                put(fields, page.keys());
            }
            case RELEASE ->
                put(
                        fields,
                        Stream.ofNullable(listing.release(question.get("ref"))).toList());
            default -> {
                return null;
            }
        }
        return new ControlMessage(ANSWER, fields);
    }

    static BlockedKeyPage page(String queue, ControlMessage answer) {
        return new BlockedKeyPage(
                queue,
                answer.number("blocked"),
                answer.number("waiting"),
                answer.number("total"),
                entries(answer),
                null);
    }

    static List<BlockedKeyPage.Entry> entries(ControlMessage answer) {
        List<BlockedKeyPage.Entry> entries = new ArrayList<>();
        for (int i = 0; i < answer.number("entries"); i++) {
            String due = answer.get(i + ".due");
            entries.add(new BlockedKeyPage.Entry(
                    answer.get(i + ".key"),
                    answer.get(i + ".ref"),
                    answer.number(i + ".depth"),
                    Instant.parse(answer.get(i + ".since")),
                    due.isEmpty() ? null : Instant.parse(due),
                    answer.fields().get(i + ".heldFor"),
                    answer.get(i + ".cause")));
        }
        return entries;
    }

    private static void put(Map<String, String> fields, List<BlockedKeyPage.Entry> entries) {
        fields.put("entries", String.valueOf(entries.size()));
        for (int i = 0; i < entries.size(); i++) {
            BlockedKeyPage.Entry entry = entries.get(i);
            fields.put(i + ".key", entry.key());
            fields.put(i + ".ref", entry.ref());
            fields.put(i + ".depth", String.valueOf(entry.depth()));
            fields.put(i + ".since", entry.since().toString());
            fields.put(i + ".due", Objects.toString(entry.due(), ""));
            fields.put(i + ".cause", entry.cause());
            String heldFor = entry.heldFor();
            if (heldFor != null) {
                fields.put(i + ".heldFor", heldFor);
            }
        }
    }
}
