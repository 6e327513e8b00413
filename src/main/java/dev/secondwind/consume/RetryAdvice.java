package dev.secondwind.consume;

import dev.secondwind.SecondWindHeaders;
import dev.secondwind.policy.Causes;
import dev.secondwind.policy.Decision;
import dev.secondwind.publish.Threads;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.aop.ProxyMethodInvocation;

/** The outermost advice of a container. It keeps the listener's failures from the container, and hands them to their queue. */
final class RetryAdvice implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        Line line = GatedChannel.lineOf(invocation.getArguments()[0]);
        if (line == null || !(invocation.getArguments()[1] instanceof Message message)) {
            return invocation.proceed();
        }
        long tag = message.getMessageProperties().getDeliveryTag();
        Delivery delivery = line.gate.find(tag);
        if (delivery == null && (tag == line.takenOver || !line.channel.isOpen())) {
            return null;
        }
        if (delivery == null || delivery.queue == null) {
            Guards.rethrowIfUnreadable(message);
            return invocation.proceed();
        }
        CoveredQueue queue = delivery.queue;
        if (line.halted && queue.policy().ordered()) {
            line.gate.hold(tag);
        } else if (queue.divert(delivery) || !deliver((ProxyMethodInvocation) invocation, delivery, message)) {
            line.takenOver = tag;
        }
        return null;
    }

    /** Returns whether the listener succeeded. */
    private static boolean deliver(ProxyMethodInvocation invocation, Delivery delivery, Message message) {
        Line line = delivery.line;
        CoveredQueue queue = delivery.covered();
        while (true) {
            Throwable thrown = call(invocation, delivery, message);
            if (thrown == null) {
                return true;
            }
            Throwable failure = Causes.unwrap(line.attachment.report(thrown));
            Decision decision = queue.judge(delivery, failure);
            if (decision == null) {
                return false;
            }
            if (!queue.policy().ordered() || !(decision instanceof Decision.Retry retry)) {
                queue.carryOut(delivery, failure, decision);
                return false;
            }
            if (Threads.waitWhile(() -> !line.isClosing(), retry.delay())
                    || Thread.currentThread().isInterrupted()) {
                line.halted = true;
                return false;
            }
            delivery.received().nextAttempt();
            message.getMessageProperties()
                    .setHeader(SecondWindHeaders.ATTEMPT, delivery.received().attempt());
            line.gate.reopen(delivery.tag, delivery);
        }
    }

    private static @Nullable Throwable call(ProxyMethodInvocation invocation, Delivery delivery, Message message) {
        delivery.beginCall();
        Throwable thrown = null;
        try {
            Guards.rethrowIfUnreadable(message);
            // A listener may write to the body, which the copy and the next attempt need as it was.
            Message own = new Message(message.getBody().clone(), message.getMessageProperties());
            invocation.invocableClone(invocation.getArguments()[0], own).proceed();
        } catch (Throwable t) {
            thrown = t;
        }
        delivery.caller = null;
        Boolean nack = delivery.nack;
        if (nack == null) {
            return thrown;
        }
        delivery.nack = null;
        delivery.line.gate.reopen(delivery.tag, delivery);
        return Line.nacked(nack, thrown);
    }
}
