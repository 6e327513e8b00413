package dev.secondwind.autoconfigure;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.config.OperationSettings;
import dev.secondwind.envelope.ApplicationInstance;
import dev.secondwind.web.EndpointRouter;
import dev.secondwind.web.WebFluxAdapter;
import dev.secondwind.web.WebMvcAdapter;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Goes into whichever context serves Actuator, which is a child of the application's on a separate port. */
@ManagementContextConfiguration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@ConditionalOnClass(name = "tools.jackson.databind.json.JsonMapper")
@ConditionalOnBean({DeadLetterOperations.class, PathMappedEndpoints.class})
class EndpointRouterConfiguration {

    @Bean
    EndpointRouter secondWindEndpointRouter(
            DeadLetterOperations operations,
            PathMappedEndpoints endpoints,
            EndpointAccessResolver access,
            OperationSettings settings,
            ApplicationInstance instance) {
        return new EndpointRouter(operations, endpoints, access, settings.hosts(), instance);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    static class OnMvc {

        @Bean
        org.springframework.web.servlet.HandlerMapping secondWindHandlerMapping(EndpointRouter router) {
            return WebMvcAdapter.mapping(router);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @ConditionalOnClass(name = "org.springframework.web.reactive.DispatcherHandler")
    static class OnWebFlux {

        @Bean
        org.springframework.web.reactive.HandlerMapping secondWindHandlerMapping(EndpointRouter router) {
            return WebFluxAdapter.mapping(router);
        }
    }
}
