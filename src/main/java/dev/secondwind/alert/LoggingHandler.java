package dev.secondwind.alert;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetter;
import dev.secondwind.DeadLetterHandler;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.log.RateLimitedLog;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** The handler of an application that has none of its own. It logs no body. */
public final class LoggingHandler implements DeadLetterHandler {

    private static final Log log = LogFactory.getLog(LoggingHandler.class);

    private final RateLimitedLog errors = new RateLimitedLog(log::error);

    @Override
    public void handle(DeadLetter letter) {
        String queue = SafeText.line(letter.queue(), 255);
        String cause = SafeText.line(letter.exception().isEmpty() ? letter.reason() : letter.exception(), 200);
        errors.log(
                "dead letters from '" + queue + "' with " + cause,
                () -> "Dead letter %s from '%s' (%s, %d failed attempts): %s %s"
                        .formatted(
                                SafeText.line(
                                        requireNonNullElse(letter.properties().getMessageId(), "with no id"), 100),
                                queue,
                                SafeText.line(letter.reason(), 40),
                                letter.history().size(),
                                cause,
                                SafeText.line(letter.exceptionMessage(), 300)),
                () -> "");
    }
}
