package dev.secondwind.journal;

import dev.secondwind.MessageJournal;
import dev.secondwind.MessageTrace.GroupStatus;
import dev.secondwind.MessageTrace.Status;
import dev.secondwind.rig.App;
import dev.secondwind.support.BrokerTest;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;

abstract class JournalSupport extends BrokerTest {

    final App journaled(String name, String... properties) {
        return app(
                        "spring.application.name=" + name,
                        "secondwind.journal.enabled=true",
                        "spring.rabbitmq.listener.type=simple")
                .properties(properties);
    }

    static MessageJournal journal(ApplicationContext context) {
        return context.getBean(MessageJournal.class);
    }

    static @Nullable Status status(MessageJournal journal, String id, String group) {
        return journal.find(id).groups().stream()
                .filter(status -> status.group().equals(group))
                .map(GroupStatus::status)
                .findFirst()
                .orElse(null);
    }
}
