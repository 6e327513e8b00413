package dev.secondwind.actuate;

import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;

/** Gives the console its exposure, access and path. The {@code web} package serves the page there. */
@WebEndpoint(id = ConsoleEndpoint.ID, defaultAccess = Access.NONE)
public class ConsoleEndpoint {

    public static final String ID = "secondwind";

    /** Reached only where the {@code web} package cannot serve, as on Jersey. */
    @ReadOperation(produces = "text/plain")
    public String unavailable() {
        return "The console needs Spring MVC or WebFlux, and Jackson 3.";
    }
}
