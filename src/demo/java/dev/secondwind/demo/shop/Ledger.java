package dev.secondwind.demo.shop;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.stereotype.Component;

/** Customers' balances. A withdrawal must not overtake the deposit that pays for it, so the queue has ordered-by. */
@Component
public class Ledger {

    private static final Logger log = LoggerFactory.getLogger(Ledger.class);

    private final Set<String> locked = ConcurrentHashMap.newKeySet();
    private final Set<AccountEvent> tried = new CopyOnWriteArraySet<>();

    // A set, because an event can be delivered twice.
    private final Set<AccountEvent> booked = new CopyOnWriteArraySet<>();

    @RabbitListener(queues = "accounts.ledger")
    void book(AccountEvent event) {
        tried.add(event);
        if (locked.contains(event.account())) {
            log.info("{}: event {} fails", event.account(), event.number());
            throw new IllegalStateException("The account is locked");
        }
        booked.add(event);
        log.info(
                "{}: event {} booked, and the balance is {} cents",
                event.account(),
                event.number(),
                balance(event.account()));
    }

    public void lock(String account) {
        locked.add(account);
    }

    public void unlock(String account) {
        locked.remove(account);
    }

    /** The numbers of the account's events that reached the listener. */
    public List<Integer> tried(String account) {
        return numbers(tried, account);
    }

    /** The numbers of the account's events, in the order in which they were booked. */
    public List<Integer> booked(String account) {
        return numbers(booked, account);
    }

    private int balance(String account) {
        return booked.stream()
                .filter(event -> event.account().equals(account))
                .mapToInt(AccountEvent::cents)
                .sum();
    }

    private static List<Integer> numbers(Set<AccountEvent> events, String account) {
        return events.stream()
                .filter(event -> event.account().equals(account))
                .map(AccountEvent::number)
                .toList();
    }
}
