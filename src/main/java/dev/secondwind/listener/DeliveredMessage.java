package dev.secondwind.listener;

import dev.secondwind.ack.Delivery;
import org.springframework.amqp.core.Message;

/** One message of a call, with its delivery. The parts of a producer's batch share one delivery. */
record DeliveredMessage(Message message, Delivery delivery) {

    /** Whether we handle its failure, as opposed to the container. */
    boolean isCovered() {
        return delivery.isCovered();
    }

    boolean isOpen() {
        return delivery.isOpen();
    }
}
