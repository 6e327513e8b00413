package dev.secondwind.demo.shop;

import java.util.HashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** A simulated card gateway that honours idempotency keys, and fails when the walkthrough tells it to. */
@Component
public class Gateway {

    /** How the token of a card without funds starts. */
    public static final String DECLINED = "tok_declined_";

    private static final Logger log = LoggerFactory.getLogger(Gateway.class);

    private final Set<String> keys = new HashSet<>();
    private long chargedCents;
    private boolean down;
    private boolean losingNextReply;

    synchronized void charge(String idempotencyKey, int cents, String cardToken) {
        if (cardToken.startsWith(DECLINED)) {
            throw new CardDeclinedException();
        }
        if (down) {
            throw new IllegalStateException("The card gateway is down");
        }
        if (keys.add(idempotencyKey)) {
            chargedCents += cents;
            log.info("{}: charged {} cents", idempotencyKey, cents);
        } else {
            log.info("{}: knows this key, and charges nothing more", idempotencyKey);
        }
        if (losingNextReply) {
            losingNextReply = false;
            throw new IllegalStateException("The card gateway's reply timed out");
        }
    }

    public synchronized void setDown(boolean down) {
        this.down = down;
    }

    public synchronized void loseNextReply() {
        losingNextReply = true;
    }

    public synchronized long chargedCents() {
        return chargedCents;
    }

    static final class CardDeclinedException extends RuntimeException {
        private static final long serialVersionUID = 1;

        CardDeclinedException() {
            super("The card was declined: insufficient funds");
        }
    }
}
