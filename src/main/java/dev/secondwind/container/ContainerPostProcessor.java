package dev.secondwind.container;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.Retries;
import dev.secondwind.config.ListenerOverrides;
import dev.secondwind.flow.Prefetch;
import dev.secondwind.internals.Internals;
import java.lang.reflect.Method;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.annotation.RabbitHandler;
import org.springframework.amqp.rabbit.config.AbstractRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.MethodRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.MultiMethodRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.RabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpoint;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.EmbeddedValueResolverAware;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringValueResolver;

/**
 * Finds every listener container: those that are beans, and those that a factory makes. A {@code ContainerCustomizer}
 * bean would not do, as Boot applies none once there are two.
 */
public final class ContainerPostProcessor implements BeanPostProcessor, EmbeddedValueResolverAware {

    private final Supplier<ListenerContainers> containers;
    private StringValueResolver placeholders = text -> text;

    public ContainerPostProcessor(Supplier<ListenerContainers> containers) {
        Internals.check(getClass().getClassLoader());
        this.containers = containers;
    }

    @Override
    public void setEmbeddedValueResolver(StringValueResolver resolver) {
        this.placeholders = resolver;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AbstractMessageListenerContainer container) {
            containers.get().attachOwn(container, null, Prefetch.Choice.UNKNOWN);
        }
        if (!(bean instanceof RabbitListenerContainerFactory)) {
            return bean;
        }
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.setProxyTargetClass(
                !java.lang.reflect.Modifier.isFinal(bean.getClass().getModifiers()));
        proxy.addAdvice((MethodInterceptor)
                invocation -> invocation.getMethod().getName().equals("createListenerContainer")
                        ? create(invocation)
                        : invocation.proceed());
        return proxy.getProxy(bean.getClass().getClassLoader());
    }

    private @Nullable Object create(MethodInvocation invocation) throws Throwable {
        Object endpoint =
                invocation.getArguments().length == 0 ? null : invocation.getArguments()[0];
        ListenerOverrides overrides = null;
        if (endpoint instanceof MethodRabbitListenerEndpoint annotated) {
            ListenerAdapters.install(annotated);
            overrides = overrides(annotated);
        }
        Object result = proceedMarkingPrefetch(invocation);
        if (result instanceof AbstractMessageListenerContainer container) {
            boolean unchosen = Prefetch.restore(container, AbstractMessageListenerContainer.DEFAULT_PREFETCH_COUNT);
            containers.get().attachOwn(container, overrides, unchosen ? Prefetch.Choice.NONE : Prefetch.Choice.USERS);
        } else if (endpoint instanceof RabbitListenerEndpoint other) {
            containers
                    .get()
                    .leaveAlone(
                            "the listener " + other.getId(),
                            "its container is neither the Simple nor the Direct one. Use one of those to get retries");
        }
        return result;
    }

    /** The marker is still on the new container unless the factory or its customizer chose a prefetch. */
    @SuppressWarnings("NullAway") // Having none is the factory's own default.
    private static @Nullable Object proceedMarkingPrefetch(MethodInvocation invocation) throws Throwable {
        if (!(invocation.getThis() instanceof AbstractRabbitListenerContainerFactory<?> factory)
                || AopUtils.isAopProxy(factory)) {
            return invocation.proceed();
        }
        synchronized (factory) {
            Integer chosen = Internals.FACTORY_PREFETCH_COUNT.find(factory);
            factory.setPrefetchCount(requireNonNullElse(chosen, Prefetch.UNCHOSEN));
            try {
                return invocation.proceed();
            } finally {
                factory.setPrefetchCount(chosen);
            }
        }
    }

    private @Nullable ListenerOverrides overrides(MethodRabbitListenerEndpoint endpoint) {
        Class<?> type = ClassUtils.getUserClass(AopUtils.getTargetClass(endpoint.getBean()));
        if (endpoint instanceof MultiMethodRabbitListenerEndpoint) {
            ReflectionUtils.doWithMethods(
                    type,
                    handler -> {
                        throw new IllegalStateException(
                                "@Retries on %s.%s has no effect, as all @RabbitHandler methods share one queue. Put it on the class"
                                        .formatted(type.getSimpleName(), handler.getName()));
                    },
                    handler -> AnnotatedElementUtils.hasAnnotation(handler, RabbitHandler.class)
                            && AnnotatedElementUtils.hasAnnotation(handler, Retries.class));
        }
        Method method = endpoint.getMethod();
        Retries annotation = method == null
                ? null
                : AnnotatedElementUtils.findMergedAnnotation(
                        AopUtils.getMostSpecificMethod(method, type), Retries.class);
        annotation = annotation != null ? annotation : AnnotatedElementUtils.findMergedAnnotation(type, Retries.class);
        return annotation == null
                ? null
                : ListenerOverrides.of(
                        annotation,
                        type.getSimpleName() + (method == null ? "" : "." + method.getName()),
                        placeholders);
    }
}
