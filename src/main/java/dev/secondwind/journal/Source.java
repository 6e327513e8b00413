package dev.secondwind.journal;

/** @param instance made up at each start, as hosts and applications repeat */
record Source(String instance, String application, String host) {

    String label() {
        return application + " on " + host;
    }
}
