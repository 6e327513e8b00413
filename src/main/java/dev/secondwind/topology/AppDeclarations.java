package dev.secondwind.topology;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.topology.Declaration.OfBinding;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Binding;
import org.springframework.amqp.core.Declarable;
import org.springframework.amqp.core.Declarables;
import org.springframework.amqp.core.Exchange;
import org.springframework.amqp.core.Queue;
import org.springframework.beans.factory.ListableBeanFactory;

/** The queues, exchanges and bindings that the application declares itself. Where we name the same thing, these win. */
public final class AppDeclarations {

    private final ListableBeanFactory beans;
    private final Set<Declarable> others = ConcurrentHashMap.newKeySet();
    private final List<Predicate<String>> expected = new CopyOnWriteArrayList<>();
    private volatile @Nullable List<Declarable> ofBeans;

    public AppDeclarations(ListableBeanFactory beans) {
        this.beans = beans;
    }

    /** Adds one that is no bean. */
    public void add(Declarable declarable) {
        others.add(declarable);
    }

    /** Says that the application will declare such queues itself, but only late in its start-up. */
    public void expect(Predicate<String> queues) {
        expected.add(queues);
    }

    public boolean isExpected(String queue) {
        return expected.stream().anyMatch(queues -> queues.test(queue));
    }

    /** Looks at the beans again; endpoints registered at run time can add some. */
    public void refresh() {
        ofBeans = null;
    }

    public @Nullable Queue queue(String name) {
        return all(Queue.class)
                .filter(queue -> queue.getActualName().equals(name))
                .findFirst()
                .orElse(null);
    }

    /** Only those that are beans, as the others may be on any broker. */
    public List<Binding> bindings() {
        return all(Binding.class).filter(binding -> !others.contains(binding)).toList();
    }

    public @Nullable Exchange exchange(String name) {
        return all(Exchange.class)
                .filter(exchange -> exchange.getName().equals(name))
                .findFirst()
                .orElse(null);
    }

    /**
     * Refuses a way that would hand one group's copy to another queue too.
     *
     * @param subscriptions ours, whose topics count as bindings too
     */
    public void requireExclusive(OfBinding way, Collection<Subscription> subscriptions) {
        Exchange exchange = exchange(way.exchange());

        String type = exchange != null ? exchange.getType() : "unknown";
        Stream.concat(
                        all(Binding.class)
                                .map(bean -> new OfBinding(
                                        String.valueOf(bean.getDestination()),
                                        String.valueOf(bean.getExchange()),
                                        requireNonNullElse(bean.getRoutingKey(), ""))),
                        subscriptions.stream().flatMap(subscription -> subscription.bindings().stream()))
                .filter(other -> other.exchange().equals(way.exchange())
                        && !other.queue().equals(way.queue()))
                .filter(other -> switch (type) {
                    case "direct" -> other.key().equals(way.key());
                    case "topic", "unknown" -> TopicPattern.matches(other.key(), way.key());
                    default -> true;
                })
                .findFirst()
                .ifPresent(other -> {
                    throw new TopologyException(
                            ("Copies for '%s' would pass through the exchange '%s' with the key '%s', which also reaches '%s'. "
                                            + "Choose a key that only one queue matches, or remove return-exchange and delay-exchange")
                                    .formatted(way.queue(), way.exchange(), way.key(), other.queue()));
                });
    }

    private <T> Stream<T> all(Class<T> type) {
        List<Declarable> known = ofBeans;
        if (known == null) {
            known = Stream.concat(
                            beans.getBeansOfType(Declarable.class, false, false).values().stream(),
                            beans.getBeansOfType(Declarables.class, false, false).values().stream()
                                    .flatMap(group -> group.getDeclarables().stream()))
                    .toList();
            ofBeans = known;
        }
        return Stream.concat(known.stream(), others.stream())
                .filter(type::isInstance)
                .map(type::cast);
    }
}
