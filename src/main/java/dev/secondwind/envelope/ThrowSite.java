package dev.secondwind.envelope;

import dev.secondwind.policy.Causes;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What was thrown and where, read from the text of a stack trace. */
record ThrowSite(String exception, String frame) {

    private static final String FRAME = "\n\tat ";
    private static final String CAUSE = "\nCaused by: ";
    static final int MOST_CHARS = 300;
    private static final Pattern TYPE = Pattern.compile("[\\w$]+(?:\\.[\\w$]+)+(?=:|\\R|$)");

    /** What stock Spring and the binder put around the listener's own exception. */
    private static final Pattern WRAPPER = Pattern.compile(
            "org\\.springframework\\.[\\w.]*\\.(ListenerExecutionFailed|MessageHandling|MessageDelivery|Messaging|Retry)Exception");

    private static final String[] LIBRARIES =
            ("org.springframework. java. jdk. javax. jakarta. sun. com.sun. kotlin. kotlinx. scala. "
                            + "com.rabbitmq. reactor. io.netty. io.micrometer. io.grpc. io.lettuce. io.github.resilience4j. "
                            + "tools.jackson. com.fasterxml. com.google. org.apache. org.hibernate. org.jooq. org.aspectj. com.zaxxer. "
                            + "org.postgresql. com.mysql. org.mariadb. org.h2. oracle. com.microsoft. com.mongodb. redis. "
                            + "okhttp3. okio. feign. software.amazon. "
                            // The first two are in traces that earlier releases stored.
                            + "dev.secondwind.consume. dev.secondwind.stream. dev.secondwind.cloudstream. dev.secondwind.container. "
                            + "dev.secondwind.listener. dev.secondwind.retry. dev.secondwind.ack. dev.secondwind.flow. dev.secondwind.queue. "
                            + "dev.secondwind.send. dev.secondwind.Verdict. dev.secondwind.BatchFailure. dev.secondwind.MessageSender. dev.secondwind.OutgoingMessage.")
                    .split(" ");

    /** @param named the exception's type where a header has it, or else empty */
    static ThrowSite of(String named, String trace) {
        if (!named.isEmpty()) {
            return at(named, frame(trace, 0));
        }
        int start = 0;
        String type = typeAt(trace, start);
        for (int cause; WRAPPER.matcher(type).matches() && (cause = trace.indexOf(CAUSE, start)) >= 0; ) {
            start = cause + CAUSE.length();
            type = typeAt(trace, start);
        }
        return new ThrowSite(type, frame(trace, start));
    }

    static ThrowSite at(String exception, String frame) {
        return new ThrowSite(SafeText.line(exception, MOST_CHARS), SafeText.line(frame, MOST_CHARS));
    }

    /** The frame that {@link #of} finds in this failure's trace, without the cost of writing that out. */
    static String frameOf(Throwable failure) {
        for (Throwable t : Causes.chain(failure)) {
            for (StackTraceElement element : Causes.frames(t)) {
                String frame = isLibrary(element.getClassName() + ".", 0) ? "" : frame(FRAME + element, 0);
                if (!frame.isEmpty()) {
                    return frame;
                }
            }
        }
        return "";
    }

    private static String typeAt(String trace, int start) {
        Matcher type = TYPE.matcher(trace).region(start, Math.min(trace.length(), start + MOST_CHARS));
        return type.lookingAt() ? type.group() : "";
    }

    private static String frame(String trace, int from) {
        for (int at = trace.indexOf(FRAME, from); at >= 0; at = trace.indexOf(FRAME, at + 1)) {
            int start = at + FRAME.length();
            if (isLibrary(trace, start)) {
                continue;
            }
            int end = trace.indexOf('\n', start);
            String line = trace.substring(start, end < 0 ? trace.length() : end).strip();
            // A class loader or a module may stand before the class.
            String frame = line.substring(line.lastIndexOf('/', Math.max(0, line.indexOf('('))) + 1);
            if (!isLibrary(frame, 0) && !frame.contains("$$")) {
                return SafeText.line(frame, MOST_CHARS);
            }
        }
        return "";
    }

    private static boolean isLibrary(String text, int start) {
        for (String prefix : LIBRARIES) {
            if (text.startsWith(prefix, start)) {
                return true;
            }
        }
        return false;
    }
}
