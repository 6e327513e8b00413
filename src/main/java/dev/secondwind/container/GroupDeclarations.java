package dev.secondwind.container;

import dev.secondwind.broker.Broker;
import dev.secondwind.config.ConsumerEntry;
import dev.secondwind.topology.Declaration;
import dev.secondwind.topology.Route;
import dev.secondwind.topology.Subscription;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Declares each configured group's queue, with a place for its dead letters, whether or not we listen to it. */
final class GroupDeclarations {

    private static final Log log = LogFactory.getLog(GroupDeclarations.class);

    private final QueueCoverage coverage;
    private final Function<ConsumerEntry, ConnectionFactory> factories;

    GroupDeclarations(QueueCoverage coverage, Function<ConsumerEntry, ConnectionFactory> factories) {
        this.coverage = coverage;
        this.factories = factories;
    }

    /** Before anything else starts, so that the first message that the application sends finds its queue. */
    void declareEarly() {
        // A route that passes through one of these must not create it as a direct exchange.
        coverage.catalog()
                .subscriptions()
                .forEach(subscription ->
                        coverage.app().add(new org.springframework.amqp.core.TopicExchange(subscription.topic())));
        InParallel.forEach(
                coverage.catalog().entries().stream()
                        .filter(entry -> !coverage.app().isExpected(entry.queue()))
                        .toList(),
                this::declareQueue);
    }

    /** Once the listeners have started, and it is known which entries none of them uses. That is often a misspelt queue. */
    void declareLate() {
        for (ConsumerEntry entry : coverage.catalog().entries()) {
            if (coverage.app().isExpected(entry.queue())) {
                declareQueue(entry);
            }
            if (coverage.isListenedTo(entry.queue())) {
                continue;
            }
            if (entry.subscription() == null) {
                coverage.once(
                        "%s.queue is '%s', which no listener in this application consumes"
                                .formatted(entry.settings().source(), entry.queue()),
                        log::warn);
            } else {
                Route route = route(entry);
                declare(entry, route.declarations());
                coverage.once(
                        "'%s' is declared, with retries after %s; no listener in this application consumes it"
                                .formatted(entry.queue(), entry.settings().schedule()),
                        log::info);
            }
        }
    }

    /** The delay queues wait for the listener, whose annotation may choose other delays. */
    private void declareQueue(ConsumerEntry entry) {
        Subscription subscription = entry.subscription();
        if (subscription != null) {
            Route route = route(entry);
            coverage.check(route);
            // The dead-letter side comes first, so that nothing can enter the queue before it exists.
            declare(
                    entry,
                    Stream.of(route.deadLetterDeclarations(), route.brokersDeadLetters(), subscription.declarations())
                            .flatMap(List::stream)
                            .toList());
        }
    }

    private Route route(ConsumerEntry entry) {
        return entry.settings()
                .route(
                        entry.queue(),
                        entry.settings()
                                .policy(QueueCoverage.isSingleActive(
                                        coverage.app().queue(entry.queue()))));
    }

    private void declare(ConsumerEntry entry, List<Declaration> plan) {
        Broker broker = coverage.brokers().of(factories.apply(entry));
        coverage.deferred().run(broker, () -> true, online -> {
            if (online) {
                broker.topology().declare(plan);
            } else {
                broker.topology().require(plan);
            }
        });
    }
}
