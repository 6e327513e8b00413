package dev.secondwind.container;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.connection.SimpleResourceHolder;

/** A container binds its routing key to our connection factory, and the listener's templates look for it on the real one. */
record LookupKeyAdvice(ConnectionFactory gated, ConnectionFactory real) implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        Object key = SimpleResourceHolder.get(gated);
        if (key == null) {
            return invocation.proceed();
        }
        SimpleResourceHolder.unbind(gated);
        SimpleResourceHolder.bind(real, key);
        try {
            return invocation.proceed();
        } finally {
            SimpleResourceHolder.unbindIfPossible(real);
            SimpleResourceHolder.bind(gated, key);
        }
    }
}
