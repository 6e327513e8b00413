package dev.secondwind.config;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Another schedule for one kind of exception. */
public class ExceptionDelaysProperties {

    /** Full class name. Subclasses and causes match too. */
    private @Nullable String exception;

    /** Wait before each retry of such a failure. */
    private @Nullable List<String> delays;

    public @Nullable String getException() {
        return exception;
    }

    public void setException(@Nullable String exception) {
        this.exception = exception;
    }

    public @Nullable List<String> getDelays() {
        return delays;
    }

    public void setDelays(@Nullable List<String> delays) {
        this.delays = delays;
    }
}
