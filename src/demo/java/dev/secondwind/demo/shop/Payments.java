package dev.secondwind.demo.shop;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.Verdict;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.stereotype.Component;

/** Delivery is at least once, so this listener must be safe to run twice for one order. */
@Component
public class Payments {

    private static final Logger log = LoggerFactory.getLogger(Payments.class);

    private final Gateway gateway;

    // A real shop would keep this in its database, with the order's id as a unique key.
    private final Map<String, Integer> paidOnAttempt = new ConcurrentHashMap<>();

    Payments(Gateway gateway) {
        this.gateway = gateway;
    }

    @RabbitListener(queues = "orders.billing")
    void pay(Order order, @Header(SecondWindHeaders.ATTEMPT) int attempt) {
        log.info("{}: attempt {}", order.id(), attempt);
        if (paidOnAttempt.containsKey(order.id())) {
            log.info("{}: already paid", order.id());
            return;
        }
        if (!order.currency().equals("EUR")) {
            // No retry would help.
            throw Verdict.deadLetter("Unknown currency " + order.currency());
        }
        // An earlier attempt may have charged the card and then failed. The key makes a second charge do nothing.
        gateway.charge(order.id(), order.cents(), order.cardToken());
        log.info("{}: paid", order.id());
        paidOnAttempt.put(order.id(), attempt);
    }

    /** The attempt on which the order was paid, or 0 while it is not. */
    public int paidOnAttempt(String orderId) {
        return paidOnAttempt.getOrDefault(orderId, 0);
    }
}
