package dev.secondwind.bench;

import dev.secondwind.rig.Unchecked;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

final class FlightRecording {

    private FlightRecording() {}

    /** Runs the work, under the flight recorder if the command line asks for that. */
    static void around(Options options, Unchecked.Action work) throws Exception {
        if (options.jfr().isEmpty()) {
            work.run();
            return;
        }
        try (Recording recording = new Recording(Configuration.getConfiguration("profile"))) {
            recording.start();
            work.run();
            recording.dump(options.jfr().get());
            System.out.println("Flight recording: " + options.jfr().get());
        }
    }
}
