package dev.secondwind.actuate;

import dev.secondwind.DeadLetterOperations;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;

/**
 * Gives the operations their exposure, access and path. Over HTTP the {@code web} package answers under that path, as an
 * Actuator operation can neither take a list, nor refuse a misspelt parameter, nor set a header.
 */
@Endpoint(id = DeadLettersEndpoint.ID, defaultAccess = Access.NONE)
public class DeadLettersEndpoint {

    public static final String ID = "deadletters";

    private final DeadLetterOperations operations;

    public DeadLettersEndpoint(DeadLetterOperations operations) {
        this.operations = operations;
    }

    @ReadOperation
    public Map<String, List<DeadLetterOperations.QueueSummary>> queues() {
        return Map.of("queues", operations.queues());
    }
}
