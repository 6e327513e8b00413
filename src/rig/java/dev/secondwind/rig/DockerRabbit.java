package dev.secondwind.rig;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports.Binding;
import java.net.URI;
import java.util.stream.Stream;
import org.testcontainers.containers.Container.ExecResult;
import org.testcontainers.images.builder.Transferable;
import org.testcontainers.rabbitmq.RabbitMQContainer;

/** A node in a container, which Testcontainers removes when the JVM ends. */
final class DockerRabbit implements Rabbit {

    private final RabbitMQContainer container = new RabbitMQContainer("rabbitmq:4.3-management")
            .withExposedPorts(5672, 15672)
            .withCopyToContainer(
                    Transferable.of("[rabbitmq_management,rabbitmq_shovel,rabbitmq_shovel_management]."),
                    "/etc/rabbitmq/enabled_plugins")
            .withCreateContainerCmdModifier(
                    create -> create.getHostConfig().withPortBindings(onLoopback(5672), onLoopback(15672)));

    DockerRabbit() {
        container.start();
    }

    private static PortBinding onLoopback(int port) {
        return new PortBinding(Binding.bindIp(HOST), ExposedPort.tcp(port));
    }

    @Override
    public int amqpPort() {
        return container.getAmqpPort();
    }

    @Override
    public URI managementUri() {
        return URI.create("http://%s:%d/".formatted(HOST, container.getHttpPort()));
    }

    @Override
    public String ctl(String... arguments) {
        String[] line =
                Stream.concat(Stream.of("rabbitmqctl"), Stream.of(arguments)).toArray(String[]::new);
        ExecResult result = Unchecked.get(() -> container.execInContainer(line));
        if (result.getExitCode() != 0) {
            throw new IllegalStateException(String.join(" ", line) + " failed. " + result.getStderr());
        }
        return result.getStdout().strip();
    }

    @Override
    public void close() {
        container.stop();
    }
}
