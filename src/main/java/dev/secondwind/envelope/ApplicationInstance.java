package dev.secondwind.envelope;

/** This running application, as dead letters name it. */
public record ApplicationInstance(String application, String host) {

    public ApplicationInstance {
        application = SafeText.line(application, 100);
        host = SafeText.line(host, 100);
    }
}
