package dev.secondwind.topology;

import dev.secondwind.topology.Declaration.OfBinding;
import dev.secondwind.topology.Declaration.OfExchange;
import dev.secondwind.topology.Declaration.OfQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A group's queue on a topic exchange.
 *
 * @param queueType null unless the user chose one, which an existing queue then has to match
 */
public record Subscription(
        String topic,
        String group,
        List<String> routingKeys,
        @Nullable String queueType) {

    public String queue() {
        return topic + "." + group;
    }

    public OfQueue queueDeclaration() {
        return new OfQueue(
                queue(),
                Arguments.group(queue(), "classic".equals(queueType)),
                queueType == null ? Set.of() : Set.of(Arguments.TYPE));
    }

    List<OfBinding> bindings() {
        return routingKeys.stream()
                .map(key -> new OfBinding(queue(), topic, key))
                .toList();
    }

    public List<Declaration> declarations() {
        List<Declaration> all = new ArrayList<>(List.of(new OfExchange(topic, "topic"), queueDeclaration()));
        all.addAll(bindings());
        return all;
    }
}
