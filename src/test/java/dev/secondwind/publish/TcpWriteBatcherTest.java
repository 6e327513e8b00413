package dev.secondwind.publish;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.SocketConfigurator;
import dev.secondwind.rig.Rabbit;
import dev.secondwind.rig.Unchecked;
import dev.secondwind.support.BrokerTest;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TcpWriteBatcherTest extends BrokerTest {

    /** The socket is found by a field's name, so this is what notices a client that has renamed it. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void naglesAlgorithmIsOnDuringTheRunAndAfterwardsAsTheApplicationChose(boolean noDelay) throws Exception {
        AtomicReference<Socket> socket = new AtomicReference<>();
        com.rabbitmq.client.ConnectionFactory factory = new com.rabbitmq.client.ConnectionFactory();
        factory.setHost(Rabbit.HOST);
        factory.setPort(rabbit.amqpPort());
        factory.setVirtualHost(vhost);
        factory.setAutomaticRecoveryEnabled(false);
        factory.setSocketConfigurator((SocketConfigurator) opened -> {
            opened.setTcpNoDelay(noDelay);
            socket.set(opened);
        });
        TcpWriteBatcher cork = new TcpWriteBatcher(closeAfter(factory.newConnection()));
        List<Boolean> during = new ArrayList<>();

        assertThatThrownBy(() -> cork.around(() -> {
                    during.add(Unchecked.get(socket.get()::getTcpNoDelay));
                    throw new IllegalStateException("a publish failed");
                }))
                .hasMessage("a publish failed");

        assertThat(during).containsExactly(false);
        assertThat(socket.get().getTcpNoDelay()).isEqualTo(noDelay);
    }
}
