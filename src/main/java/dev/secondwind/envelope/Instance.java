package dev.secondwind.envelope;

/** This running application, as dead letters name it. */
public record Instance(String application, String host) {

    public Instance {
        application = Text.line(application, 100);
        host = Text.line(host, 100);
    }
}
