package dev.secondwind.topology;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.AMQP;
import dev.secondwind.broker.admin.AdminChannels;
import dev.secondwind.log.RateLimitedLog;
import dev.secondwind.topology.Declaration.OfBinding;
import dev.secondwind.topology.Declaration.OfExchange;
import dev.secondwind.topology.Declaration.OfQueue;
import dev.secondwind.topology.PassiveDeclares.Presence;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Exchange;
import org.springframework.amqp.core.Queue;

/** Creates what is missing, and checks that what exists can do its job. It takes no lock, as each step can be repeated. */
final class Declarer {

    private static final Log log = LogFactory.getLog(Declarer.class);

    /** A new quorum queue confirms messages before it would survive a crash of its node. */
    private static final Duration UNTIL_DURABLE = Duration.ofSeconds(1);

    private final AppDeclarations app;
    private final PassiveDeclares passiveDeclares;
    private final Runnable onQueueCreated;
    private final RateLimitedLog refusals = new RateLimitedLog(log::warn);
    private final Set<OfQueue> seen = ConcurrentHashMap.newKeySet();
    private final Map<String, Long> createdAt = new ConcurrentHashMap<>();

    Declarer(AppDeclarations app, PassiveDeclares passiveDeclares, Runnable onQueueCreated) {
        this.onQueueCreated = onQueueCreated;
        this.app = app;
        this.passiveDeclares = passiveDeclares;
    }

    void forget(Set<String> queues) {
        seen.removeIf(queue -> queues.contains(queue.name()));
        createdAt.keySet().removeAll(queues);
    }

    @Nullable
    Long createdAt(String queue) {
        return createdAt.get(queue);
    }

    Duration untilDurable(String queue) {
        Long created = createdAt(queue);
        return created == null
                ? Duration.ZERO
                : Duration.ofNanos(Math.max(0, created + UNTIL_DURABLE.toNanos() - System.nanoTime()));
    }

    /** The exchanges, and the queues whose arguments we have checked, that a quick look finds. */
    Set<Declaration> stillThere(AdminChannels admin, List<List<Declaration>> plans) throws IOException {
        return ExistenceCheck.present(
                admin,
                plans.stream()
                        .flatMap(List::stream)
                        .filter(part ->
                                part instanceof OfExchange || (part instanceof OfQueue queue && seen.contains(queue)))
                        .distinct()
                        .toList());
    }

    /**
     * Says whether it is known to exist now.
     *
     * @param wanted asked once a queue is found missing, which it may be on purpose by then
     */
    boolean declare(AdminChannels admin, Declaration declaration, BooleanSupplier wanted) throws IOException {
        if (declaration instanceof OfQueue queue) {
            return declareQueue(admin, queue, wanted);
        }
        if (declaration instanceof OfExchange exchange) {
            return declareExchange(admin, exchange);
        }
        // There is no passive form of this.
        return declaration instanceof OfBinding binding
                && check(
                        "the binding of '%s' to '%s'".formatted(binding.queue(), binding.exchange()),
                        admin.attempt(
                                channel -> channel.queueBind(binding.queue(), binding.exchange(), binding.key())));
    }

    private boolean declareQueue(AdminChannels admin, OfQueue ours, BooleanSupplier wanted) throws IOException {
        String name = ours.name();
        Presence presence = passiveDeclares.lookForQueue(admin, name);
        if (presence == Presence.PRESENT) {
            verify(admin, ours);
        }
        if (presence != Presence.MISSING || !wanted.getAsBoolean()) {
            return presence == Presence.PRESENT;
        }
        Queue theirs = app.queue(name);
        // Also set beforehand, as a publish can find the queue before the declare returns.
        createdAt.put(name, System.nanoTime());
        AMQP.Channel.Close refusal = admin.attempt(channel -> {
            if (theirs == null) {
                channel.queueDeclare(name, true, false, false, ours.arguments());
            } else {
                channel.queueDeclare(
                        name, theirs.isDurable(), theirs.isExclusive(), theirs.isAutoDelete(), theirs.getArguments());
            }
        });
        createdAt.put(name, System.nanoTime());
        onQueueCreated.run();
        if (refusal == null && theirs == null) {
            if (!seen.add(ours)) {
                log.warn("The queue '%s' was gone, and is declared again".formatted(name));
            }
        } else if (refusal == null
                || (refusal.getReplyCode() == AMQP.PRECONDITION_FAILED
                        && passiveDeclares.lookForQueue(admin, name) == Presence.PRESENT)) {
            // Someone else's declaration won.
            verify(admin, ours);
        } else {
            return check("the queue '" + name + "'", refusal);
        }
        return true;
    }

    private void verify(AdminChannels admin, OfQueue ours) throws IOException {
        if (!ours.required().isEmpty() && !seen.contains(ours)) {
            Queue theirs = app.queue(ours.name());
            Queue actual = theirs != null
                    ? theirs
                    : QueueProbe.describe(admin, ours.name(), ours.arguments(), passiveDeclares);
            for (String key : actual == null ? Set.<String>of() : new TreeSet<>(ours.required())) {
                String found = String.valueOf(requireNonNull(actual)
                        .getArguments()
                        .getOrDefault(key, key.equals(Arguments.TYPE) ? "classic" : "none"));
                String wanted = String.valueOf(ours.arguments().getOrDefault(key, "none"));
                if (!found.equals(wanted)) {
                    throw new TopologyException(
                            ("The queue '%s' exists with %s '%s', and the configuration needs '%s'. A queue's arguments cannot change: "
                                            + "make the configuration agree, choose another name, or delete the queue once it is empty")
                                    .formatted(ours.name(), key, found, wanted));
                }
            }
        }
        seen.add(ours);
    }

    private boolean declareExchange(AdminChannels admin, OfExchange ours) throws IOException {
        String name = ours.name();
        Presence presence =
                passiveDeclares.look(admin, "exchange", name, channel -> channel.exchangeDeclarePassive(name));
        if (presence != Presence.MISSING) {
            return presence == Presence.PRESENT;
        }
        if (ours.type().equals(DelayedExchange.TYPE)) {
            return declareDelayedExchange(admin, ours);
        }
        Exchange theirs = app.exchange(name);
        // A delayed exchange has a type of its own on the wire, and its owner declares it.
        if (theirs != null && isDelayed(theirs)) {
            return false;
        }
        return check("the exchange '" + name + "'", admin.attempt(channel -> {
            if (theirs == null) {
                channel.exchangeDeclare(name, ours.type(), true, false, ours.arguments());
            } else {
                channel.exchangeDeclare(
                        name,
                        theirs.getType(),
                        theirs.isDurable(),
                        theirs.isAutoDelete(),
                        theirs.isInternal(),
                        theirs.getArguments());
            }
        }));
    }

    /** An unknown type closes the channel from RabbitMQ 3.13 on, and the connection before that. */
    private boolean declareDelayedExchange(AdminChannels admin, OfExchange ours) throws IOException {
        String answer;
        AMQP.Channel.Close refusal = null;
        try {
            refusal = admin.attempt(
                    channel -> channel.exchangeDeclare(ours.name(), ours.type(), true, false, ours.arguments()));
            answer = refusal == null ? "" : refusal.getReplyText();
        } catch (IOException e) {
            answer = String.valueOf(e.getCause());
            if (!answer.contains(ours.type())) {
                throw e;
            }
        }
        if (answer.contains(ours.type())) {
            throw new TopologyException(
                    "delay-strategy is plugin, but the broker lacks the plugin rabbitmq_delayed_message_exchange. Enable it, or remove that key");
        }
        return check("the exchange '" + ours.name() + "'", refusal);
    }

    /** A missing read or write permission, or a queue that its owner has yet to declare, can come right later. */
    private boolean check(String what, AMQP.Channel.@Nullable Close refusal) {
        if (refusal == null) {
            return true;
        }
        String problem = "Cannot declare %s: %s".formatted(what, refusal.getReplyText());
        boolean forbidden = refusal.getReplyCode() == AMQP.ACCESS_REFUSED;
        // The text names the resource that was refused: the thing itself, or the exchange that it leads to.
        boolean route = what.startsWith("the binding")
                || (what.startsWith("the queue") && refusal.getReplyText().contains("access to exchange"));
        if (refusal.getReplyCode() == AMQP.NOT_FOUND || (forbidden && route)) {
            refusals.log(
                    "refusals of " + what,
                    () -> problem + (forbidden ? ". The broker user needs the read and write permissions" : "")
                            + ". We keep trying",
                    () -> "");
            return false;
        }
        throw new TopologyException(problem
                + (forbidden
                        ? ". Grant the broker user the configure and read permissions, or have it declared for you and set secondwind.declare=false"
                        : ""));
    }

    @SuppressWarnings("removal") // For as long as applications can declare one.
    private static boolean isDelayed(Exchange exchange) {
        return exchange.isDelayed();
    }
}
