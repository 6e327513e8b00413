package dev.secondwind.cloudstream;

import dev.secondwind.internals.Internals;
import java.util.List;
import org.springframework.amqp.core.Declarable;
import org.springframework.amqp.core.Declarables;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** What Cloud Stream knows and has no getter for. */
final class Binders {

    private Binders() {}

    /** The queues, exchanges and bindings that the binder has provisioned so far. */
    static List<Declarable> declarations(RabbitMessageChannelBinder binder) {
        ListableBeanFactory declared = Internals.PROVISIONED_BEANS.get(Internals.BINDER_PROVISIONER.get(binder));
        return declared.getBeansOfType(Declarables.class).values().stream()
                .flatMap(each -> each.getDeclarables().stream())
                .toList();
    }

    static List<String> pollableSources(Environment environment) {
        return List.of(StringUtils.tokenizeToStringArray(
                environment.getProperty("spring.cloud.stream.pollable-source"), ";,"));
    }
}
