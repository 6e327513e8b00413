package dev.secondwind.send;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.rabbitmq.client.GetResponse;
import dev.secondwind.MessageSender;
import dev.secondwind.OutgoingMessage;
import dev.secondwind.SendException;
import dev.secondwind.SendException.Reason;
import dev.secondwind.rig.App;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Link;
import dev.secondwind.support.BrokerTest;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.SenderContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.amqp.core.BindingBuilder;
import org.springframework.amqp.core.Declarables;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.core.TopicExchange;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

class SenderTest extends BrokerTest {

    record Order(int number) {}

    @Test
    void aPureProducerDeclaresConvertsTracesAndStamps() {
        List<String> observed = new CopyOnWriteArrayList<>();
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig().observationHandler(new ObservationHandler<SenderContext<Object>>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return context instanceof SenderContext;
            }

            @Override
            public void onStart(SenderContext<Object> context) {
                context.getSetter().set(context.getCarrier(), "traceparent", "a-trace");
            }

            @Override
            public void onStop(SenderContext<Object> context) {
                observed.add(context.getContextualName() + (context.getError() == null ? "" : " failed"));
            }
        });
        TopicExchange orders = new TopicExchange("orders");
        Queue billing = new Queue(queue);
        MessageSender sender = sender(app(
                        "spring.application.name=shop", "spring.rabbitmq.template.observation-enabled=true")
                .beans(new JacksonJsonMessageConverter(), registry)
                .beans(new Declarables(
                        orders, billing, BindingBuilder.bind(billing).to(orders).with("order.*"))));
        long before = System.currentTimeMillis();

        String id = sender.send("orders", "order.new", new Order(7));
        String chosen = sender.sendAsync(OutgoingMessage.of("orders", "order.new", new Order(8))
                        .withId("mine")
                        .withBusinessKey("A-8")
                        .withHeader("tenant", 3))
                .join();
        failure(() -> sender.send("orders", "other", new Order(9)));

        GetResponse first = client.take(queue);
        assertThat(Client.text(first)).isEqualTo("{\"number\":7}");
        assertThat(first.getProps().getMessageId()).isEqualTo(id);
        assertThat(first.getProps().getDeliveryMode()).isEqualTo(2);
        assertThat(Client.header(first, "secondwind-born-application")).isEqualTo("shop");
        assertThat(Client.header(first, "secondwind-born-host")).isNotBlank();
        assertThat((long) first.getProps().getHeaders().get("secondwind-born-at"))
                .isBetween(before, System.currentTimeMillis());
        assertThat(Client.header(first, "traceparent")).isEqualTo("a-trace");
        GetResponse second = client.take(queue);
        assertThat(List.of(chosen, second.getProps().getMessageId())).containsOnly("mine");
        assertThat(Client.header(second, "secondwind-business-key")).isEqualTo("A-8");
        assertThat(second.getProps().getHeaders()).containsEntry("tenant", 3);
        assertThat(observed)
                .containsExactly("orders/order.new send", "orders/order.new send", "orders/other send failed");
    }

    @Test
    void callersFaultsFailAtOnceAndNeitherFailNorDuplicateOtherSends() {
        client.declare(queue);
        client.declareExchange("orders", "topic");
        client.declareExchange("closed", "topic");
        client.bind(queue, "orders", "good");
        String user = newUser(".*", "orders|missing", ".*");
        MessageSender sender = sender(app(
                "spring.rabbitmq.username=" + user,
                "spring.rabbitmq.password=" + user,
                "secondwind.sender.timeout=30s"));
        MessageProperties foreign = new MessageProperties();
        foreign.setUserId("guest");
        MessageProperties badExpiration = new MessageProperties();
        badExpiration.setExpiration("soon");
        record Fault(OutgoingMessage message, Reason reason, String text) {}
        OutgoingMessage good = OutgoingMessage.of("orders", "good", "x");
        List<Fault> faults = List.of(
                new Fault(OutgoingMessage.of("orders", "bad", "x"), Reason.UNROUTABLE, "no queue is bound"),
                new Fault(OutgoingMessage.of("missing", "good", "x"), Reason.UNROUTABLE, "does not exist"),
                new Fault(OutgoingMessage.of("closed", "good", "x"), Reason.FORBIDDEN, "write permission"),
                new Fault(OutgoingMessage.of("orders", "good", new Order(1)), Reason.UNCONVERTIBLE, "SenderTest$Order"),
                new Fault(OutgoingMessage.of("orders", "k".repeat(256), "x"), Reason.INVALID, "routing key is longer"),
                new Fault(good.withId("i".repeat(256)), Reason.INVALID, "id is longer"),
                new Fault(good.withHeader("big", "h".repeat(130_000)), Reason.INVALID, "headers take"),
                new Fault(
                        OutgoingMessage.of("orders", "good", new Message(new byte[1], foreign)),
                        Reason.INVALID,
                        "user_id"),
                new Fault(
                        OutgoingMessage.of("orders", "good", new Message(new byte[1], badExpiration)),
                        Reason.INVALID,
                        "expiration"));

        List<CompletableFuture<String>> others = new ArrayList<>();
        for (Fault fault : faults) {
            IntStream.range(0, 50).forEach(i -> others.add(sender.sendAsync(good)));
            SendException failure = failure(() -> sender.send(fault.message()));
            assertThat(failure).hasMessageContainingAll(fault.text(), "was not sent");
            assertThat(failure.reason()).isEqualTo(fault.reason());
            assertThat(failure.tries()).isLessThanOrEqualTo(1);
        }

        assertThat(others.stream().map(CompletableFuture::join)).doesNotHaveDuplicates();
        client.awaitDepth(queue, others.size());
    }

    @Test
    void aBodyPastTheBrokersLimitFailsAlone() {
        client.declare(queue);
        MessageSender sender = sender(app("secondwind.sender.timeout=30s"));
        int limit = rabbit.version().startsWith("3.") ? 128 << 20 : 16 << 20;

        CompletableFuture<String> before = sender.sendAsync("", queue, "before");
        CompletableFuture<String> huge = sender.sendAsync("", queue, new byte[limit + 1]);
        CompletableFuture<String> after = sender.sendAsync("", queue, "after");

        assertThat(failure(huge).reason()).isEqualTo(Reason.INVALID);
        assertThat(client.take(queue, 2))
                .extracting(message -> message.getProps().getMessageId())
                .containsExactly(before.join(), after.join());
        assertThat(client.depth(queue)).isZero();
    }

    @Test
    void aNackIsRetriedTwiceAndAnAsyncOneOnlyIfConfigured() {
        client.declare(queue, Map.of("x-queue-type", "classic", "x-max-length", 0, "x-overflow", "reject-publish"));
        MessageSender sender = sender(app());

        SendException sync = failure(() -> sender.send("", queue, "x"));
        SendException async = failure(sender.sendAsync("", queue, "x"));
        SendException configured =
                failure(sender(app("secondwind.sender.async-retries=1")).sendAsync("", queue, "x"));

        assertThat(List.of(sync, async, configured))
                .extracting(SendException::reason)
                .containsOnly(Reason.NACKED);
        assertThat(List.of(sync, async, configured))
                .extracting(SendException::tries)
                .containsExactly(3, 1, 2);
        assertThat(async).hasMessageContaining("not retried, as secondwind.sender.async-retries is 0");
    }

    @Test
    void aLostConfirmIsRetriedUnderTheSameIdOnTheOtherAddressWhichThenStaysInUse() {
        client.declare(queue);
        Link first = link();
        Link second = link();
        MessageSender sender = sender(app(
                "spring.rabbitmq.addresses=127.0.0.1:%d,127.0.0.1:%d".formatted(first.port(), second.port()),
                "secondwind.sender.timeout=3s"));
        sender.send("", queue, "warm");
        client.take(queue);
        first.stallReplies();

        String id = sender.send("", queue, "twice");
        // It has one try, so it would fail on the first address.
        String next = sender.sendAsync("", queue, "once").join();

        assertThat(client.take(queue, 3))
                .extracting(message -> message.getProps().getMessageId())
                .containsExactly(id, id, next);
        first.close();
    }

    @Test
    void whatMayHaveArrivedIsUnknownAndWhatNeverLeftIsNotSent() {
        client.declare(queue);
        Link link = link();
        MessageSender sender = sender(app("secondwind.sender.timeout=30s").through(link));
        sender.send("", queue, "warm");
        link.stallReplies();

        CompletableFuture<String> doubtful =
                CompletableFuture.supplyAsync(() -> sender.send("", queue, "stored"), work -> new Thread(work).start());
        client.awaitDepth(queue, 2);
        link.refuse();
        link.cut();

        SendException unknown = failure(doubtful);
        assertThat(unknown.reason()).isEqualTo(Reason.UNKNOWN);
        assertThat(unknown)
                .hasMessageContainingAll(unknown.messageId(), "may or may not have arrived", "tried 3 times");
        assertThat(failure(() -> sender.send("", queue, "never")).reason()).isEqualTo(Reason.NOT_SENT);

        link.restore();
        sender.send("", queue, "again");
        assertThat(client.take(queue, 3)).extracting(Client::text).containsExactly("warm", "stored", "again");
    }

    @Test
    void anAsyncSendWaitsForRoomAndShutdownWaitsForConfirms() {
        client.declare(queue);
        Link link = link();
        var context = app("secondwind.sender.max-in-flight=3", "secondwind.sender.timeout=30s")
                .through(link)
                .start();
        MessageSender sender = context.getBean(MessageSender.class);
        sender.send("", queue, "warm");
        link.stallReplies();
        List<CompletableFuture<String>> sends = new CopyOnWriteArrayList<>();
        Thread caller =
                new Thread(() -> IntStream.range(0, 200).forEach(i -> sends.add(sender.sendAsync("", queue, "x"))));
        caller.start();

        client.awaitDepth(queue, 4);
        await().until(() -> caller.getState() == Thread.State.TIMED_WAITING);
        assertThat(sends).hasSize(3);

        link.restore();
        await().until(() -> !caller.isAlive());
        context.close();
        assertThat(sends).hasSize(200).allSatisfy(send -> assertThat(send).isCompleted());
        assertThat(failure(() -> sender.send("", queue, "late"))).hasMessageContaining("shutting down");
    }

    @Test
    void aContinuationMaySendAndAnInterruptedCallerIsToldWhatIsKnown() {
        client.declare(queue);
        Link link = link();
        MessageSender sender = sender(app("secondwind.sender.timeout=30s").through(link));
        link.stall();
        CompletableFuture<String> chained =
                sender.sendAsync("", queue, "one").thenApply(id -> sender.send("", queue, "two"));
        link.restore();
        chained.join();
        client.awaitDepth(queue, 2);

        link.stallReplies();
        AtomicReference<SendException> told = new AtomicReference<>();
        Thread caller = new Thread(() -> told.set(failure(() -> sender.send("", queue, "three"))));
        caller.start();
        client.awaitDepth(queue, 3);
        caller.interrupt();

        await().until(() -> told.get() != null);
        assertThat(told.get().reason()).isEqualTo(Reason.UNKNOWN);
        link.restore();
    }

    @Test
    void aSendAfterCommitLeavesOnlyIfItsWorkWasCommitted() {
        client.declare(queue);
        MessageSender sender = sender(app());
        TransactionTemplate transaction = new TransactionTemplate(new NoDatabase());
        Function<Object, CompletableFuture<String>> send =
                payload -> sender.sendAfterCommit(OutgoingMessage.of("", queue, payload));

        CompletableFuture<String> rolledBack = transaction.execute(status -> {
            status.setRollbackOnly();
            return send.apply("rolled back");
        });
        CompletableFuture<String> undone = transaction.execute(status -> {
            CompletableFuture<String> future = send.apply("undone");
            TransactionSynchronizationManager.getSynchronizations().forEach(one -> one.savepointRollback("earlier"));
            return future;
        });
        CompletableFuture<String> committed = transaction.execute(status -> {
            CompletableFuture<String> future = send.apply("committed");
            assertThat(failure(() -> send.apply(new Order(1))).reason()).isEqualTo(Reason.UNCONVERTIBLE);
            assertThat(client.depth(queue)).isZero();
            return future;
        });
        CompletableFuture<String> lost =
                transaction.execute(status -> sender.sendAfterCommit(OutgoingMessage.of("", queue + "x", "x")));

        assertThat(List.of(failure(rolledBack), failure(undone)))
                .allSatisfy(e -> assertThat(e).hasMessageContaining("rolled back"));
        assertThat(client.take(queue).getProps().getMessageId()).isEqualTo(committed.getNow("pending"));
        assertThat(client.depth(queue)).isZero();
        assertThat(failure(lost).reason()).isEqualTo(Reason.UNROUTABLE);
        assertThatThrownBy(() -> send.apply("x"))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("needs a transaction");
    }

    @ParameterizedTest
    @ValueSource(strings = {"retries=-1", "timeout=5", "max-in-flight=0", "retires=2"})
    void aBadSettingStopsTheStartAndIsNamed(String setting) {
        assertThatThrownBy(app("secondwind.sender." + setting)::start)
                .hasStackTraceContaining("secondwind.sender." + setting.substring(0, setting.indexOf('=')));
    }

    private static MessageSender sender(App app) {
        return app.start().getBean(MessageSender.class);
    }

    private static SendException failure(Supplier<?> send) {
        SendException failure = catchThrowableOfType(SendException.class, send::get);
        assertThat(failure).as("the send's failure").isNotNull();
        return failure;
    }

    private static SendException failure(CompletableFuture<String> send) {
        return (SendException)
                catchThrowableOfType(CompletionException.class, send::join).getCause();
    }

    private static final class NoDatabase extends AbstractPlatformTransactionManager {
        private static final long serialVersionUID = 1L;

        @Override
        protected Object doGetTransaction() {
            return this;
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {}

        @Override
        protected void doCommit(DefaultTransactionStatus status) {}

        @Override
        protected void doRollback(DefaultTransactionStatus status) {}
    }
}
