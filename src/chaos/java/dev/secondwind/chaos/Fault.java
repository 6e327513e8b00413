package dev.secondwind.chaos;

import dev.secondwind.rig.Link;
import dev.secondwind.rig.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** What can go wrong. Each fault ends by putting right what it broke. */
enum Fault {
    KILL_APPLICATION {
        @Override
        String inject(Deployment deployment, Random random) {
            ApplicationProcess victim = deployment.victim(random);
            // Half of the time it dies with copies that were never confirmed.
            if (random.nextBoolean()) {
                deployment.links().forEach(Link::stallReplies);
                Deployment.sleepBetween(random, 100, 500);
            }
            victim.kill();
            deployment.links().forEach(Link::restore);
            victim.launch();
            victim.await(Event.Type.STARTED);
            return victim.name();
        }
    },
    KILL_LEADER {
        @Override
        String inject(Deployment deployment, Random random) {
            Leader leader = anyLeader(deployment, random);
            deployment.cluster().kill(leader.node());
            Deployment.sleepBetween(random, 500, 2_000);
            deployment.cluster().restart(leader.node());
            return "of " + leader.queue();
        }
    },
    CUT_LINKS {
        @Override
        String inject(Deployment deployment, Random random) {
            deployment.links().forEach(Link::refuse);
            deployment.links().forEach(Link::cut);
            Deployment.sleepBetween(random, 0, 2_000);
            deployment.links().forEach(Link::restore);
            return "";
        }
    },
    REMOVE_PERMISSION {
        @Override
        String inject(Deployment deployment, Random random) {
            deployment.permitWrites("^" + Workload.TOPIC + "$");
            // An open channel remembers what it was allowed.
            deployment.links().forEach(Link::cut);
            Deployment.sleepBetween(random, 3_000, 7_000);
            deployment.permitWrites(".*");
            return "to write copies";
        }
    },
    STALL_LINKS {
        @Override
        String inject(Deployment deployment, Random random) {
            boolean bothWays = random.nextBoolean();
            boolean cut = random.nextBoolean();
            deployment.links().forEach(bothWays ? Link::stall : Link::stallReplies);
            Deployment.sleepBetween(random, 1_000, 4_000);
            if (cut) {
                deployment.links().forEach(Link::cut);
            }
            deployment.links().forEach(Link::restore);
            return (bothWays ? "both ways" : "replies only") + (cut ? ", then cut" : "");
        }
    },
    FREEZE_NODE {
        @Override
        String inject(Deployment deployment, Random random) {
            Leader leader = anyLeader(deployment, random);
            deployment.cluster().freeze(leader.node());
            Deployment.sleepBetween(random, 2_000, 9_000);
            deployment.cluster().thaw(leader.node());
            return "that leads " + leader.queue();
        }
    },
    MEMORY_ALARM {
        @Override
        String inject(Deployment deployment, Random random) {
            return alarm(deployment, random, "set_vm_memory_high_watermark", "0.0001", "0.4");
        }
    },
    DISK_ALARM {
        @Override
        String inject(Deployment deployment, Random random) {
            return alarm(deployment, random, "set_disk_free_limit", "1000000GB", "50MB");
        }
    },
    ROLLING_RESTART {
        @Override
        String inject(Deployment deployment, Random random) {
            for (int node = 0; node < Deployment.NODES; node++) {
                deployment.cluster().stop(node);
                deployment.cluster().restart(node);
            }
            return "";
        }
    },
    // From here on, only in the production profile and in keyed runs.
    PARTITION {
        @Override
        String inject(Deployment deployment, Random random) {
            Leader leader = anyLeader(deployment, random);
            deployment.cluster().isolate(leader.node());
            int successor = deployment.successorOf(leader.node(), leader.queue());
            Deployment.sleepBetween(random, 1_000, 6_000);
            deployment.cluster().rejoin(leader.node());
            return "of node %d, which loses %s to node %d,".formatted(leader.node(), leader.queue(), successor);
        }
    },
    RESTART_APPLICATIONS {
        @Override
        String inject(Deployment deployment, Random random) {
            for (ApplicationProcess application : deployment.applications()) {
                application.shutDown();
                application.launch();
                application.await(Event.Type.STARTED);
            }
            return "";
        }
    },
    PAUSE {
        @Override
        String inject(Deployment deployment, Random random) {
            ApplicationProcess operator = deployment.applications().get(random.nextInt(2));
            int refused = 0;
            for (int i = 0; i < REPEATS; i++) {
                for (String queue : deployment.queues()) {
                    refused += operator.ask(ApplicationMain.Command.PAUSE, queue) ? 0 : 1;
                }
                Deployment.sleepBetween(random, 200, 1_200);
                for (String queue : deployment.queues()) {
                    Waiting.await(queue + " to be resumed")
                            .pollInterval(Duration.ofSeconds(1))
                            .until(() -> operator.ask(ApplicationMain.Command.RESUME, queue));
                }
                Deployment.sleepBetween(random, 200, 600);
            }
            return repeated(String.join(" and ", deployment.queues()), refused);
        }
    },
    SEARCH {
        @Override
        String inject(Deployment deployment, Random random) {
            String queue = random.nextInt(3) == 0 && deployment.queues().contains(Workload.SLOW_QUEUE)
                    ? Workload.SLOW_QUEUE
                    : Workload.QUEUE;
            int refused = 0;
            for (int i = 0; i < REPEATS; i++) {
                refused += deployment.applications().get(random.nextInt(2)).ask(ApplicationMain.Command.SEARCH, queue)
                        ? 0
                        : 1;
            }
            return repeated(queue, refused);
        }
    },
    FULL_QUEUES {
        @Override
        String inject(Deployment deployment, Random random) {
            deployment.policies().limitLength(100);
            Deployment.sleepBetween(random, 2_000, 6_000);
            // The originals of the copies that were refused go back to their queue.
            boolean cut = random.nextBoolean();
            if (cut) {
                deployment.links().forEach(Link::cut);
                Deployment.sleepBetween(random, 1_000, 3_000);
            }
            deployment.policies().restore();
            return cut ? "with the links cut" : "";
        }
    };

    /** Enough to pass a delivery limit of 5, if each time counted as a delivery. */
    private static final int REPEATS = 7;

    /** Returns the details, for the report. */
    abstract String inject(Deployment deployment, Random random);

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    boolean isBasic() {
        return compareTo(PARTITION) < 0;
    }

    boolean endsAProcess() {
        return this == KILL_APPLICATION || this == RESTART_APPLICATIONS;
    }

    private record Leader(String queue, int node) {}

    private static Leader anyLeader(Deployment deployment, Random random) {
        List<String> queues = new ArrayList<>(List.of(Workload.QUEUE, Workload.QUEUE, Workload.DLQ));
        queues.addAll(deployment.retryQueues());
        String queue = queues.get(random.nextInt(queues.size()));
        return new Leader(queue, deployment.leaderOf(queue));
    }

    private static String repeated(String queues, int refused) {
        return "of %s %d times, %d refused,".formatted(queues, REPEATS, refused);
    }

    private static String alarm(Deployment deployment, Random random, String setting, String alarming, String usual) {
        int node = random.nextInt(Deployment.NODES);
        deployment.cluster().ctl(node, setting, alarming);
        Deployment.sleepBetween(random, 1_000, 3_000);
        deployment.cluster().ctl(node, setting, usual);
        return "on node " + node;
    }
}
