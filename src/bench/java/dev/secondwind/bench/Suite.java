package dev.secondwind.bench;

import dev.secondwind.rig.Rabbit;
import java.util.List;

/** A set of measurements that is chosen by name on the command line. */
interface Suite {

    String name();

    String description();

    /** The names that --peers may choose from. */
    default List<String> peers() {
        return List.of();
    }

    /** The names that --loads may choose from. */
    default List<String> loads() {
        return List.of();
    }

    /** Measures in a virtual host of its own and prints the figures. Throws if any work was not really done. */
    void run(Rabbit rabbit, String vhost, Options options) throws Exception;
}
