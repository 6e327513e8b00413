package dev.secondwind.demo.shop;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Where a real shop would page someone or refund the order. The message stays in the dead-letter queue. */
@Component
public class Alerts implements DeadLetterHandler {

    private static final Logger log = LoggerFactory.getLogger(Alerts.class);

    private final Map<String, Integer> failuresByMessage = new ConcurrentHashMap<>();

    // It does not parse the body: a body that cannot be parsed is one of the reasons to be here.
    @Override
    public void handle(DeadLetter letter) {
        String id = String.valueOf(letter.message().getMessageProperties().getMessageId());
        log.warn("ALERT: {} is parked after failing on {}", id, letter.queue());
        letter.history().forEach(failed -> log.warn("  attempt {}: {}", failed.attempt(), failed.message()));
        failuresByMessage.put(id, letter.history().size());
    }

    /** The failed attempts that the alert for this message listed, or 0 if there was no alert. */
    public int failuresReported(String messageId) {
        return failuresByMessage.getOrDefault(messageId, 0);
    }
}
