package dev.secondwind.consume;

import org.springframework.amqp.core.Message;

/** One message of a call, with its delivery. The parts of a producer's batch share one. */
record Part(Message message, Delivery delivery) {

    /** Whether we handle its failure, as opposed to the container. */
    boolean isCovered() {
        return delivery.queue != null;
    }

    /** Whether it can still be given to the listener. */
    boolean isOpen() {
        return delivery.line.gate.find(delivery.tag) != null;
    }
}
