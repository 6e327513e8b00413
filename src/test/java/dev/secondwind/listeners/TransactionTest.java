package dev.secondwind.listeners;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Client;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.AbstractRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.transaction.RabbitTransactionManager;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

class TransactionTest extends ListenerTest {

    private final DriverManagerDataSource database =
            new DriverManagerDataSource("jdbc:h2:mem:" + queue + ";DB_CLOSE_DELAY=-1");
    private final JdbcTemplate jdbc = new JdbcTemplate(database);
    private final String out = unique("out");

    class Listener {
        @RabbitListener(queues = "${test.queue}")
        void on(Message message) {
            String text = note(message);
            jdbc.update("insert into rows_written values (?)", text);
            RabbitTemplate template = new RabbitTemplate(factory.get());
            template.setChannelTransacted(true);
            template.convertAndSend(out, text);
            failIfPoison(text);
            if (text.equals("uncommittable")) {
                TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                    @Override
                    public void beforeCommit(boolean readOnly) {
                        throw new IllegalStateException("at commit");
                    }
                });
            }
        }
    }

    private final AtomicReference<ConnectionFactory> factory = new AtomicReference<>();

    private void startTransacted(String manager, String... properties) {
        client.declare(out);
        jdbc.execute("create table rows_written (text varchar)");
        start(application(properties).beans(new Listener(), new BeanPostProcessor() {
            @Override
            public Object postProcessBeforeInitialization(Object bean, String name) {
                if (bean instanceof ConnectionFactory connections) {
                    factory.set(connections);
                }
                if (bean instanceof AbstractRabbitListenerContainerFactory<?> containers) {
                    containers.setChannelTransacted(true);
                    switch (manager) {
                        case "jdbc" -> containers.setTransactionManager(new DataSourceTransactionManager(database));
                        case "rabbit" -> containers.setTransactionManager(new RabbitTransactionManager(factory.get()));
                        default -> {}
                    }
                }
                return bean;
            }
        }));
    }

    private void assertOnlyWorkOf(boolean rowsToo, String... texts) {
        client.awaitDepth(out, texts.length);
        assertThat(client.take(out, texts.length)).extracting(Client::text).containsExactlyInAnyOrder(texts);
        if (rowsToo) {
            assertThat(jdbc.queryForList("select text from rows_written", String.class))
                    .containsExactlyInAnyOrder(texts);
        }
    }

    @ParameterizedTest
    @CsvSource({"jdbc,simple", "jdbc,direct", "rabbit,simple", "rabbit,direct", "none,simple", "none,direct"})
    void aFailureLeavesNoRowAndNoMessageAndOneCopy(String manager, String container) {
        publish("before", "poison", "after");
        startTransacted(manager, "spring.rabbitmq.listener.type=" + container);

        assertThat(awaitAlert().exceptionMessage()).isEqualTo("poison");
        assertThat(calls).containsExactly("before1", "poison1", "after1", "poison2", "poison3");
        assertSettled(1);
        assertOnlyWorkOf(manager.equals("jdbc"), "before", "after");
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "direct"})
    void aFailureAtCommitCountsToo(String container) {
        publish("uncommittable");
        startTransacted("jdbc", "spring.rabbitmq.listener.type=" + container);

        assertThat(awaitAlert().history()).hasSize(3);
        assertThat(calls).containsExactly("uncommittable1", "uncommittable2", "uncommittable3");
        assertSettled(1);
        assertOnlyWorkOf(true);
    }

    @ParameterizedTest
    @ValueSource(strings = {"jdbc", "none"})
    void messagesThatShareATransactionWithAFailureComeAgainUncounted(String manager) {
        publish("before", "poison", "after");
        startTransacted(
                manager,
                "spring.rabbitmq.listener.simple.batch-size=3",
                "spring.rabbitmq.listener.simple.receive-timeout=100ms");

        awaitAlert();
        assertOnlyWorkOf(manager.equals("jdbc"), "before", "after");
        assertThat(calls).doesNotContain("before2", "after2");
        assertSettled(1);
    }

    @ParameterizedTest
    @CsvSource({"jdbc,simple", "jdbc,direct", "none,simple"})
    void eachCallInPlaceHasATransactionOfItsOwn(String manager, String container) {
        publish("poison", "after");
        startTransacted(
                manager,
                "spring.rabbitmq.listener.type=" + container,
                "secondwind.defaults.ordered=true",
                "secondwind.defaults.in-process.attempts=2",
                "secondwind.defaults.in-process.back-off=1ms");

        awaitAlert();
        assertOnlyWorkOf(manager.equals("jdbc"), "after");
        assertThat(calls).containsExactly("poison1", "poison1", "poison2", "poison2", "poison3", "poison3", "after1");
        assertSettled(1);
    }
}
