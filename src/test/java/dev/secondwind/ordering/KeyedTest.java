package dev.secondwind.ordering;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.ConsumerObserver;
import dev.secondwind.queue.CoveredQueue;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.support.FailureTest;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** For tests of {@code ordered-by}. A message's text is its key, one letter, and then its place. */
abstract class KeyedTest extends FailureTest {

    final String waitingKeys = queue + ".retry.keys";
    final String backlog = queue + ".retry.backlog";

    final App keyed(String... properties) {
        return retrying("secondwind.defaults.ordered-by=account").properties(properties);
    }

    final void send(String... texts) {
        for (String text : texts) {
            publish(Client.persistent().messageId(text).headers(Map.of("account", text.substring(0, 1))), text);
        }
    }

    /** Sends so many messages of each key, in turns. */
    final void sendRounds(String keys, int from, int count) {
        client.call(channel -> {
            channel.confirmSelect();
            for (int place = from; place < from + count; place++) {
                for (int i = 0; i < keys.length(); i++) {
                    char key = keys.charAt(i);
                    channel.basicPublish(
                            "",
                            queue,
                            Client.persistent()
                                    .messageId(key + "" + place)
                                    .headers(Map.of("account", "" + key))
                                    .build(),
                            (key + "" + place).getBytes(UTF_8));
                }
            }
            return channel.waitForConfirms();
        });
    }

    static List<String> ofKey(char key, Collection<String> texts) {
        return texts.stream().filter(text -> text.charAt(0) == key).toList();
    }

    static List<String> inOrder(char key, int count) {
        return IntStream.range(0, count).mapToObj(place -> key + "" + place).toList();
    }

    /** Null until the container has started. */
    static final class Keys implements ConsumerObserver {
        private volatile @Nullable CoveredQueue covered;

        @Override
        public void covered(CoveredQueue queue) {
            covered = queue;
        }

        CoveredQueue queue() {
            return Objects.requireNonNull(covered);
        }

        BlockedKeys blocked() {
            return Objects.requireNonNull(queue().blockedKeys());
        }
    }
}
