package dev.secondwind.alert;

import dev.secondwind.broker.Broker;
import dev.secondwind.topology.Arguments;
import dev.secondwind.topology.Route;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Says at start-up how an existing dead-letter queue can lose messages without our seeing it. */
final class DeadLetterQueueCheck {

    private static final Log log = LogFactory.getLog(DeadLetterQueueCheck.class);

    private final Broker broker;
    private final Route route;
    private final AtomicBoolean begun = new AtomicBoolean();
    private volatile @Nullable String warning;

    DeadLetterQueueCheck(Broker broker, Route route) {
        this.broker = broker;
        this.route = route;
    }

    Optional<String> warning() {
        return Optional.ofNullable(warning);
    }

    void runOnce() {
        try {
            if (!begun.getAndSet(true)) {
                run();
            }
        } catch (IOException e) {
            log.debug("Could not look at " + route.deadLetters().queue(), e);
        }
    }

    private void run() throws IOException {
        String dlq = route.deadLetters().queue();
        Map<String, Object> arguments = broker.topology().arguments(route.deadLetterDeclaration());
        if (arguments == null) {
            return;
        }
        List<String> limits = limits(arguments);
        if (!limits.isEmpty()) {
            warning =
                    "'%s' was declared with %s, so the broker removes dead letters from it%s. No policy lifts that: replay or move its messages, and replace the queue with one that has no such argument"
                            .formatted(
                                    dlq,
                                    String.join(" and ", limits),
                                    arguments.containsKey(Arguments.DLX)
                                            ? " and sends them to the exchange '" + arguments.get(Arguments.DLX) + "'"
                                            : "");
            log.warn(warning);
        }
        if (Arguments.hasSafetyNet(arguments)) {
            checkNet(dlq, String.valueOf(arguments.get(Arguments.DLK)));
        } else if (!arguments.containsKey(Arguments.DLX)) {
            String advice =
                    "'%s' has no dead-letter route of its own, so what the broker deletes from it is not reported, unless a policy on it has {\"overflow\":\"reject-publish\",\"dead-letter-exchange\":\"\",\"dead-letter-routing-key\":\"%s\"}"
                            .formatted(dlq, route.alerts().queue());
            if (limits.isEmpty()) {
                log.info(advice);
            } else {
                log.warn(advice);
            }
        }
    }

    /** A shared queue leads to the error queue of whichever queue declared it, which may have been retired since. */
    private void checkNet(String dlq, String errorQueue) throws IOException {
        if (!errorQueue.equals(route.alerts().queue())) {
            broker.topology().keepAlive(errorQueue);
            if (!broker.topology().exists(errorQueue)) {
                log.warn(
                        "'%s' passes what the broker takes out of it to '%s', which cannot be found. If that is gone for good, move the dead letters elsewhere and delete their queue, which is then declared again"
                                .formatted(dlq, errorQueue));
            }
        }
    }

    private static List<String> limits(Map<String, Object> arguments) {
        List<String> names = new ArrayList<>(List.of(Arguments.TTL));
        if (!String.valueOf(arguments.get(Arguments.OVERFLOW)).startsWith("reject-publish")) {
            names.addAll(List.of("x-max-length", "x-max-length-bytes"));
        }
        return names.stream()
                .filter(arguments::containsKey)
                .map(name -> name + "=" + arguments.get(name))
                .toList();
    }
}
