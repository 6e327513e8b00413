package dev.secondwind.deadletter;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.envelope.Text;
import dev.secondwind.log.StormLog;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** The handler of an application that has none of its own. It logs no body. */
public final class LoggingHandler implements DeadLetterHandler {

    private static final Log log = LogFactory.getLog(LoggingHandler.class);

    private final StormLog storm = new StormLog(log::error);

    @Override
    public void handle(DeadLetter letter) {
        String queue = Text.line(letter.queue(), 255);
        String cause = Text.line(letter.exception().isEmpty() ? letter.reason() : letter.exception(), 200);
        storm.log(
                "dead letters from '" + queue + "' with " + cause,
                () -> "Dead letter %s from '%s' (%s, %d failed attempts): %s %s"
                        .formatted(
                                Text.line(requireNonNullElse(letter.properties().getMessageId(), "with no id"), 100),
                                queue,
                                Text.line(letter.reason(), 40),
                                letter.history().size(),
                                cause,
                                Text.line(letter.exceptionMessage(), 300)),
                () -> "");
    }
}
