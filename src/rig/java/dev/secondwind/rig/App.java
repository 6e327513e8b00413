package dev.secondwind.rig;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.rabbit.annotation.RabbitListenerConfigurer;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerEndpoint;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/** Builds a non-web Boot application with auto-configuration, no component scan and no configuration file. */
public final class App {

    static {
        // Boot would reset the JVM's one logging system each time that an application starts or stops.
        System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
    }

    @EnableAutoConfiguration
    static class AutoConfigured {}

    private final SpringApplicationBuilder builder = new SpringApplicationBuilder(AutoConfigured.class);
    private final Map<String, Object> properties = new LinkedHashMap<>();
    private final AtomicInteger names = new AtomicInteger();
    private final Consumer<ConfigurableApplicationContext> onStart;

    public App(int port, String vhost) {
        this(port, vhost, context -> {});
    }

    public App(int port, String vhost, Consumer<ConfigurableApplicationContext> onStart) {
        this.onStart = onStart;
        properties(
                "management.prometheus.metrics.export.enabled=false",
                "spring.config.name=none",
                "spring.jmx.enabled=false",
                "spring.main.banner-mode=off",
                "spring.main.log-startup-info=false",
                "spring.main.register-shutdown-hook=false",
                "spring.main.web-application-type=none",
                "spring.rabbitmq.host=" + Rabbit.HOST,
                "spring.rabbitmq.port=" + port,
                "spring.rabbitmq.virtual-host=" + vhost);
    }

    /** Each is "name=value". A later value replaces an earlier one. */
    public App properties(String... pairs) {
        for (String pair : pairs) {
            String[] parts = pair.split("=", 2);
            if (parts.length != 2) {
                throw new IllegalArgumentException("Expected name=value, but got " + pair);
            }
            properties.put(parts[0], parts[1]);
        }
        return this;
    }

    /** Connects through the link instead of straight to the broker. */
    public App through(Link link) {
        return properties("spring.rabbitmq.port=" + link.port());
    }

    /** Configuration or component classes, which Spring instantiates. */
    public App classes(Class<?>... classes) {
        builder.sources(classes);
        return this;
    }

    /** Ready objects, which are post-processed like any bean, so their listener annotations count. */
    public App beans(Object... beans) {
        for (Object bean : beans) {
            bean("bean" + names.incrementAndGet(), bean);
        }
        return this;
    }

    @SuppressWarnings("unchecked")
    public <T> App bean(String name, T bean) {
        builder.initializers((GenericApplicationContext context) ->
                context.registerBean(name, (Class<T>) bean.getClass(), () -> bean));
        return this;
    }

    /** A listener in a container from Boot's factory, as an annotated method would get. */
    public App listener(String queue, MessageListener listener) {
        return listener(queue, null, listener);
    }

    /** @param concurrency as on the annotation; null for the factory's */
    public App listener(String queue, @Nullable String concurrency, MessageListener listener) {
        SimpleRabbitListenerEndpoint endpoint = new SimpleRabbitListenerEndpoint();
        endpoint.setConcurrency(concurrency);
        endpoint.setId("listener" + names.incrementAndGet());
        endpoint.setQueueNames(queue);
        endpoint.setMessageListener(listener);
        return beans((RabbitListenerConfigurer) registrar -> registrar.registerEndpoint(endpoint));
    }

    public ConfigurableApplicationContext start() {
        StandardEnvironment environment = new StandardEnvironment();
        // A developer's SPRING_RABBITMQ_ADDRESSES must not send this application to a real broker.
        environment.getPropertySources().remove(StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME);
        environment.getPropertySources().addFirst(new MapPropertySource("app", properties));
        ConfigurableApplicationContext context =
                builder.environment(environment).run();
        onStart.accept(context);
        return context;
    }
}
