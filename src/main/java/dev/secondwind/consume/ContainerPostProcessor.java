package dev.secondwind.consume;

import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerContainerFactory;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Finds every listener container: those that are beans, and those that a factory makes. A {@code ContainerCustomizer}
 * bean would not do, as Boot applies none once there are two.
 */
public final class ContainerPostProcessor implements BeanPostProcessor {

    private final Supplier<Containers> containers;

    public ContainerPostProcessor(Supplier<Containers> containers) {
        this.containers = containers;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof AbstractMessageListenerContainer container) {
            containers.get().attach(container);
        }
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof RabbitListenerContainerFactory)) {
            return bean;
        }
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.setProxyTargetClass(
                !java.lang.reflect.Modifier.isFinal(bean.getClass().getModifiers()));
        proxy.addAdvice((MethodInterceptor) invocation -> {
            Object result = invocation.proceed();
            if (result instanceof AbstractMessageListenerContainer container
                    && invocation.getMethod().getName().equals("createListenerContainer")) {
                containers.get().attach(container);
            }
            return result;
        });
        return proxy.getProxy(bean.getClass().getClassLoader());
    }
}
