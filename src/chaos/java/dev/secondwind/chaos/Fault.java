package dev.secondwind.chaos;

import dev.secondwind.policy.Durations;
import dev.secondwind.rig.Link;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** What can go wrong. Each fault ends by putting right what it broke. */
enum Fault {
    KILL_APPLICATION {
        @Override
        String strike(Stage stage, Random dice) {
            Application victim = stage.applications().get(dice.nextInt(2));
            // Half of the time it dies with copies that were never confirmed.
            if (dice.nextBoolean()) {
                stage.links().forEach(Link::stallReplies);
                Stage.hold(dice, 100, 500);
            }
            victim.kill();
            stage.links().forEach(Link::restore);
            victim.launch();
            victim.await(Event.Type.STARTED);
            return victim.name();
        }
    },
    KILL_LEADER {
        @Override
        String strike(Stage stage, Random dice) {
            String queue = QUEUES.get(dice.nextInt(QUEUES.size()));
            int leader = stage.leaderOf(queue);
            stage.cluster().kill(leader);
            Stage.hold(dice, 500, 2_000);
            stage.cluster().restart(leader);
            return "of " + queue;
        }
    },
    CUT_LINKS {
        @Override
        String strike(Stage stage, Random dice) {
            stage.links().forEach(Link::refuse);
            stage.links().forEach(Link::cut);
            Stage.hold(dice, 0, 2_000);
            stage.links().forEach(Link::restore);
            return "";
        }
    },
    REMOVE_PERMISSION {
        @Override
        String strike(Stage stage, Random dice) {
            stage.permitWrites("^" + Workload.TOPIC + "$");
            // An open channel remembers what it was allowed.
            stage.links().forEach(Link::cut);
            Stage.hold(dice, 3_000, 7_000);
            stage.permitWrites(".*");
            return "to write copies";
        }
    },
    STALL_LINKS {
        @Override
        String strike(Stage stage, Random dice) {
            boolean bothWays = dice.nextBoolean();
            boolean cut = dice.nextBoolean();
            stage.links().forEach(bothWays ? Link::stall : Link::stallReplies);
            Stage.hold(dice, 1_000, 4_000);
            if (cut) {
                stage.links().forEach(Link::cut);
            }
            stage.links().forEach(Link::restore);
            return (bothWays ? "both ways" : "replies only") + (cut ? ", then cut" : "");
        }
    },
    FREEZE_NODE {
        @Override
        String strike(Stage stage, Random dice) {
            String queue = QUEUES.get(dice.nextInt(QUEUES.size()));
            int leader = stage.leaderOf(queue);
            stage.cluster().freeze(leader);
            Stage.hold(dice, 2_000, 9_000);
            stage.cluster().thaw(leader);
            return "that leads " + queue;
        }
    },
    MEMORY_ALARM {
        @Override
        String strike(Stage stage, Random dice) {
            return alarm(stage, dice, "set_vm_memory_high_watermark", "0.0001", "0.4");
        }
    },
    DISK_ALARM {
        @Override
        String strike(Stage stage, Random dice) {
            return alarm(stage, dice, "set_disk_free_limit", "1000000GB", "50MB");
        }
    },
    ROLLING_RESTART {
        @Override
        String strike(Stage stage, Random dice) {
            for (int node = 0; node < Stage.NODES; node++) {
                stage.cluster().stop(node);
                stage.cluster().restart(node);
            }
            return "";
        }
    };

    @SuppressWarnings("ImmutableEnumChecker")
    private static final List<String> QUEUES = List.of(
            Workload.QUEUE,
            Workload.QUEUE,
            Workload.DLQ,
            Workload.QUEUE + ".retry." + Durations.name(Workload.DELAYS.get(0)));

    /** Returns the details, for the report. */
    abstract String strike(Stage stage, Random dice);

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static String alarm(Stage stage, Random dice, String setting, String alarming, String usual) {
        int node = dice.nextInt(Stage.NODES);
        stage.cluster().ctl(node, setting, alarming);
        Stage.hold(dice, 1_000, 3_000);
        stage.cluster().ctl(node, setting, usual);
        return "on node " + node;
    }
}
