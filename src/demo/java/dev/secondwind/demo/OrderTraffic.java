package dev.secondwind.demo;

import dev.secondwind.demo.shop.Gateway;
import dev.secondwind.demo.shop.Order;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Waiting;
import java.util.HexFormat;
import java.util.Map;
import java.util.Random;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.context.ApplicationContext;

/** The shop's everyday orders, some of which fail, so that the console has something to search, mend and replay. */
final class OrderTraffic {

    private static final int DURING_THE_OUTAGE = 2_500;
    private static final long MILLIS_BETWEEN_ORDERS = 500;

    private final Random random = new Random(1);
    private final RabbitTemplate template;
    private final Gateway gateway;
    private final Client client;
    private int number = 1_000;

    OrderTraffic(ApplicationContext shop, Client client) {
        this.template = shop.getBean(RabbitTemplate.class);
        this.gateway = shop.getBean(Gateway.class);
        this.client = client;
    }

    void haveAnOutage() {
        System.out.printf("%n6. The gateway is down again, while %,d orders arrive.%n", DURING_THE_OUTAGE);
        gateway.setDown(true);
        for (int i = 0; i < DURING_THE_OUTAGE; i++) {
            place();
        }
        Waiting.await("every order to be parked").until(() -> client.depth(Walkthrough.DLQ) == DURING_THE_OUTAGE);
        gateway.setDown(false);
        System.out.println("""

                The gateway is back, and the orders are in the console:
                  - Most failed on the outage. Replay that group.
                  - Some have the currency EURO, or cents such as "12,50". Edit one, and replay it.
                  - Some cards were declined. Export those, and discard them.
                  - Search for order-1204, in the queue and in the journal.""");
    }

    void goOn() throws InterruptedException {
        while (true) {
            if (random.nextInt(15) == 0) {
                gateway.loseNextReply();
            }
            place();
            Thread.sleep(MILLIS_BETWEEN_ORDERS);
        }
    }

    private void place() {
        String id = "order-" + number++;
        int luck = random.nextInt(100);
        String token = (luck < 4 ? Gateway.DECLINED : "tok_") + HexFormat.of().toHexDigits(random.nextInt());
        String customer = "customer-" + random.nextInt(400);
        Object order = luck == 99
                ? Map.of("id", id, "cents", "12,50", "currency", "EUR", "customer", customer, "cardToken", token)
                : new Order(id, 500 + random.nextInt(20_000), luck >= 96 ? "EURO" : "EUR", customer, token);
        Walkthrough.send(template, id, order);
    }
}
