package dev.secondwind.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

final class Commands {

    private Commands() {}

    /** Runs a command to its end and returns what it printed. Throws if it fails. */
    static String output(ProcessBuilder command) {
        return Unchecked.get(() -> {
            Process process = command.start();
            process.getOutputStream().close();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
            if (process.waitFor() != 0) {
                throw new IllegalStateException(
                        "%s exited with %d. %s".formatted(command.command(), process.exitValue(), output));
            }
            return output;
        });
    }
}
