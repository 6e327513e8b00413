package dev.secondwind.demo;

import static org.hamcrest.Matchers.equalTo;

import dev.secondwind.demo.shop.AccountEvent;
import dev.secondwind.demo.shop.Alerts;
import dev.secondwind.demo.shop.Gateway;
import dev.secondwind.demo.shop.Ledger;
import dev.secondwind.demo.shop.Order;
import dev.secondwind.demo.shop.Payments;
import dev.secondwind.demo.shop.Receipts;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Management;
import dev.secondwind.rig.Waiting;
import java.util.List;
import java.util.concurrent.Callable;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.context.ApplicationContext;

/** Three orders, and two accounts' events. Each step waits for what it narrates, and throws if that does not happen. */
final class Walkthrough {

    static final String VHOST = "/";

    private static final String QUEUE = "orders.billing";
    static final String DLQ = QUEUE + ".dlq";

    private final RabbitTemplate template;
    private final Payments payments;
    private final Gateway gateway;
    private final Alerts alerts;
    private final Receipts receipts;
    private final Ledger ledger;
    private final Client client;
    private final Management management;
    private long orderedCents;

    Walkthrough(ApplicationContext shop, Client client, Management management) {
        this.template = shop.getBean(RabbitTemplate.class);
        this.payments = shop.getBean(Payments.class);
        this.gateway = shop.getBean(Gateway.class);
        this.alerts = shop.getBean(Alerts.class);
        this.receipts = shop.getBean(Receipts.class);
        this.ledger = shop.getBean(Ledger.class);
        this.client = client;
        this.management = management;
    }

    void tell() {
        say("1. An order is paid at once.");
        place("order-1", 1200);
        expectPaid("order-1", 1);
        say(
                "Its receipt comes from a Cloud Stream function in another group. The mail server hiccups, and only that group retries.");
        expect("the attempt that mails the receipt", () -> receipts.mailedOnAttempt("order-1"), 2);

        say("2. The gateway charges the card, but its reply is lost. The order waits in a delay queue and recovers.");
        gateway.loseNextReply();
        place("order-2", 3450);
        expectPaid("order-2", 2);

        say("3. The gateway is down. The order uses up its retries, is parked in " + DLQ + " and raises an alert.");
        gateway.setDown(true);
        place("order-3", 9900);
        expect("failed attempts in the alert", () -> alerts.failuresReported("order-3"), 4);
        client.awaitDepth(DLQ, 1);

        say("4. The gateway is back. \"Move messages\", as in the management UI, replays the order from attempt 1.");
        gateway.setDown(false);
        management.moveMessages(VHOST, DLQ, QUEUE);
        expectPaid("order-3", 1);
        Waiting.await("the move to end").until(() -> !management.isMoving(VHOST));
        client.awaitDepth(DLQ, 0);

        expect("cents charged", gateway::chargedCents, orderedCents);
        say("All three orders are paid, each card was charged once, and " + DLQ + " is empty.");

        tellOfAccounts();
    }

    private void tellOfAccounts() {
        say("5. Ada's deposit fails, because her account is locked. Her later events wait, untried, and Ben's go on.");
        ledger.lock("ada");
        book("ada", 1, 5000);
        book("ada", 2, -2000);
        book("ben", 1, 700);
        book("ada", 3, -3000);
        book("ben", 2, -200);
        expect("Ben's booked events", () -> ledger.booked("ben"), List.of(1, 2));
        expect("the events of Ada's that were tried", () -> ledger.tried("ada"), List.of(1));

        say("Her account is unlocked. The retry books the deposit, and her withdrawals follow in order.");
        ledger.unlock("ada");
        expect("Ada's booked events", () -> ledger.booked("ada"), List.of(1, 2, 3));
    }

    private void book(String account, int number, int cents) {
        template.convertAndSend("accounts", "account.changed", new AccountEvent(account, number, cents));
    }

    private void place(String id, int cents) {
        orderedCents += cents;
        send(template, id, new Order(id, cents, "EUR", "customer-1", "tok_4242"));
    }

    static void send(RabbitTemplate template, String id, Object order) {
        template.convertAndSend("orders", "order.placed", order, message -> {
            message.getMessageProperties().setMessageId(id);
            return message;
        });
    }

    private void expectPaid(String id, int attempt) {
        expect("the attempt that pays " + id, () -> payments.paidOnAttempt(id), attempt);
    }

    private static <T> void expect(String what, Callable<T> actual, T expected) {
        Waiting.await(what).until(actual, equalTo(expected));
    }

    private static void say(String line) {
        System.out.printf("%n%s%n", line);
    }
}
