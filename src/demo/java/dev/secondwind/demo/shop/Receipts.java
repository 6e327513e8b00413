package dev.secondwind.demo.shop;

import dev.secondwind.SecondWindHeaders;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.messaging.Message;
import org.springframework.stereotype.Component;

/** A Spring Cloud Stream function. It knows nothing of retries but the attempt header. */
@Component
public class Receipts implements Consumer<Message<Order>> {

    private static final Logger log = LoggerFactory.getLogger(Receipts.class);

    private final AtomicBoolean mailServerWarm = new AtomicBoolean();
    private final Map<String, Integer> mailedOnAttempt = new ConcurrentHashMap<>();

    @Override
    public void accept(Message<Order> message) {
        if (!mailServerWarm.getAndSet(true)) {
            throw new IllegalStateException("The mail server is not ready");
        }
        mailedOnAttempt.computeIfAbsent(message.getPayload().id(), id -> {
            log.info("{}: receipt mailed", id);
            return message.getHeaders().get(SecondWindHeaders.ATTEMPT, Integer.class);
        });
    }

    /** The attempt on which the order's receipt was mailed, or 0 while it is not. */
    public int mailedOnAttempt(String orderId) {
        return mailedOnAttempt.getOrDefault(orderId, 0);
    }
}
