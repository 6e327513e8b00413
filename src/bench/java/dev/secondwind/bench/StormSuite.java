package dev.secondwind.bench;

import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.time.Duration;

final class StormSuite implements Suite {

    private static final int MESSAGES = 1_000_000;
    private static final int HEAP_MEGABYTES = 128;

    @Override
    public String name() {
        return "storm";
    }

    @Override
    public String description() {
        return "%,d failing messages pass through the starter in a %d MB heap".formatted(MESSAGES, HEAP_MEGABYTES);
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.println(options.settings());
        SmallJvm.run(this, HEAP_MEGABYTES, rabbit, vhost, options);
    }

    public static void main(String[] arguments) throws Exception {
        SmallJvm.Arguments given = SmallJvm.Arguments.parse(arguments);
        Options options = given.options();
        int messages = options.messages().orElse(MESSAGES);
        try (Client client = new Client(given.port(), given.vhost())) {
            PeerQueues queues = new PeerQueues(
                    given.port(), given.vhost(), client, options, Results.STARTER, new DeliveryCounter());
            try (Worker worker = Peers.starter(queues)) {
                double before = SmallJvm.liveMegabytes();
                FlightRecording.around(options, () -> {
                    Duration time = queues.drain(worker, Load.ALL, messages);
                    System.out.printf(
                            "%,d messages in %.1f s: %,.0f msg/s%n",
                            messages, time.toMillis() / 1e3, messages * 1e9 / time.toNanos());
                });
                System.out.printf("Live heap: %.0f MB before, %.0f MB after%n", before, SmallJvm.liveMegabytes());
            }
        }
        System.out.printf("Every copy was stored, within %d MB%n", HEAP_MEGABYTES);
    }
}
