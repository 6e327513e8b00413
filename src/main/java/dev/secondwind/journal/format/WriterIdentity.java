package dev.secondwind.journal.format;

/** @param instance made up at each start, as hosts and applications repeat */
public record WriterIdentity(String instance, String application, String host) {

    public String label() {
        return application + " on " + host;
    }
}
