package dev.secondwind.rig;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.util.FileSystemUtils;

/** What the nodes of one cluster share: an installation, a temporary folder, a cookie and a private epmd. */
final class ErlangHome implements AutoCloseable {

    private static final byte[] EPMD_KILL_REQUEST = {0, 1, 'k'};

    private final Path sbin;
    private final Path folder = Unchecked.get(() -> Files.createTempDirectory("secondwind-rabbit-"));
    private final int epmdPort = Ports.free();

    ErlangHome(Path sbin) {
        this.sbin = sbin.toAbsolutePath();
    }

    Path folder() {
        return folder;
    }

    /** A RabbitMQ command that sees none of the machine's own RabbitMQ or Erlang settings. */
    ProcessBuilder command(String tool, List<String> arguments, Map<String, String> variables) {
        List<String> line = new ArrayList<>(List.of(sbin.resolve(tool).toString()));
        line.addAll(arguments);
        ProcessBuilder command =
                new ProcessBuilder(line).directory(folder.toFile()).redirectErrorStream(true);
        Map<String, String> environment = command.environment();
        environment.keySet().retainAll(List.of("PATH"));
        environment.put("LANG", "C.UTF-8");
        // Erlang writes a random cookie into HOME, and starts epmd by itself.
        environment.put("HOME", folder.toString());
        environment.put("ERL_EPMD_ADDRESS", Rabbit.HOST);
        environment.put("ERL_EPMD_PORT", String.valueOf(epmdPort));
        // Reaches every Erlang VM: the node, the CLI, and the short-lived one that starts epmd.
        environment.put(
                "ERL_AFLAGS", "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none");
        environment.putAll(variables);
        return command;
    }

    /** Call once the nodes have ended: epmd refuses to stop while it knows of one. */
    @Override
    public void close() {
        Waiting.await("epmd to stop").until(this::stopEpmd);
        Unchecked.run(() -> FileSystemUtils.deleteRecursively(folder));
    }

    // epmd detaches itself, so there is no process handle to end it by.
    private boolean stopEpmd() {
        try (Socket epmd = new Socket(InetAddress.getLoopbackAddress(), epmdPort)) {
            epmd.setSoTimeout(5_000);
            epmd.getOutputStream().write(EPMD_KILL_REQUEST);
            return epmd.getInputStream().read() == 'O';
        } catch (IOException notRunning) {
            return true;
        }
    }
}
