package dev.secondwind.support;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import dev.secondwind.rig.Waiting;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;

/** A live view of the JVM's log. Concurrent tests share that log, so each filters it by a name of its own. */
public final class Logs {

    /** The stack trace is empty where none was logged. */
    public record Line(Level level, String logger, String message, String stackTrace) {

        boolean mentions(String text) {
            return message.contains(text) || stackTrace.contains(text);
        }
    }

    /** Installed by logback-test.xml. */
    public static final class Appender extends UnsynchronizedAppenderBase<ILoggingEvent> {

        @Override
        protected void append(ILoggingEvent event) {
            IThrowableProxy thrown = event.getThrowableProxy();
            String stackTrace = thrown == null ? "" : ThrowableProxyUtil.asString(thrown);
            ALL.add(new Line(event.getLevel(), event.getLoggerName(), event.getFormattedMessage(), stackTrace));
        }
    }

    private static final Queue<Line> ALL = new ConcurrentLinkedQueue<>();

    private final String name;

    private Logs(String name) {
        this.name = name;
    }

    public static Logs mentioning(String name) {
        return new Logs(name);
    }

    /** The lines so far whose message or stack trace has each of the texts. */
    public List<Line> lines(String... texts) {
        return ALL.stream()
                .filter(line -> line.mentions(name) && Stream.of(texts).allMatch(line::mentions))
                .toList();
    }

    public List<String> messages(String... texts) {
        return lines(texts).stream().map(Line::message).toList();
    }

    public Line await(String... texts) {
        return Waiting.await("a log line about " + name + " with " + List.of(texts))
                .until(() -> lines(texts).stream().findFirst(), Optional::isPresent)
                .orElseThrow();
    }
}
