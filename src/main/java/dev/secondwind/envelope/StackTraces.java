package dev.secondwind.envelope;

import dev.secondwind.policy.Causes;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.util.ConcurrentLruCache;

/** Stack traces of a bounded size, in which a long message or a deep stack cannot crowd out the root cause. */
public final class StackTraces {

    private static final int MESSAGE_CHARS = 1_000;
    private static final int TRACE_CHARS = 12_000;
    private static final int MOST_FRAMES = 400;
    private static final int MOST_CAUSES = 8;
    private static final int MOST_SUPPRESSED = 3;

    /** A storm has few distinct stacks, and turning one into text is most of what it costs to park a message. */
    private static final ConcurrentLruCache<List<StackTraceElement>, List<String>> LINES = new ConcurrentLruCache<>(
            32,
            frames -> frames.stream()
                    .map(frame -> "\n\tat " + SafeText.line(frame.toString(), 300))
                    .toList());

    private StackTraces() {}

    public static String message(Throwable failure) {
        try {
            return SafeText.line(failure.getMessage(), MESSAGE_CHARS);
        } catch (RuntimeException | Error e) {
            // An override that throws or recurses must not cost the message its copy.
            return "(getMessage threw " + e.getClass().getName() + ")";
        }
    }

    public static String headline(Throwable failure) {
        String message = message(failure);
        return failure.getClass().getName() + (message.isEmpty() ? "" : ": " + message);
    }

    /** The failure, or a stand-in with its text if it would break whoever prints it, such as a tracer. */
    public static Throwable printable(Throwable failure) {
        try {
            for (Throwable t : Causes.chain(failure)) {
                var unused = Arrays.asList(t.getMessage(), t.toString(), t.getCause(), List.of(t.getStackTrace()));
            }
            return failure;
        } catch (RuntimeException | Error broken) {
            Throwable standIn = new IllegalStateException(headline(failure));
            standIn.setStackTrace(Causes.frames(failure));
            return standIn;
        }
    }

    public static String render(Throwable failure) {
        List<Throwable> chain = Causes.chain(failure);
        if (chain.size() > MOST_CAUSES) {
            chain.subList(MOST_CAUSES / 2, chain.size() - MOST_CAUSES / 2).clear();
        }
        StringBuilder out = new StringBuilder(4_096);
        StackTraceElement[] enclosing = {};
        for (int i = 0; i < chain.size(); i++) {
            Throwable t = chain.get(i);
            int end = out.length() + (TRACE_CHARS - out.length()) / (chain.size() - i);
            out.append(i == 0 ? "" : "\nCaused by: ").append(headline(t));
            StackTraceElement[] frames = Causes.frames(t);
            int own = Math.min(MOST_FRAMES, frames.length - sharedFrames(frames, enclosing));
            List<String> lines = LINES.get(Arrays.asList(Arrays.copyOf(frames, own)));
            int shown = 0;
            while (shown < own && (shown == 0 || out.length() < end)) {
                out.append(lines.get(shown++));
            }
            if (shown < frames.length) {
                out.append("\n\t... ").append(frames.length - shown).append(" more");
            }
            Stream.of(t.getSuppressed())
                    .limit(MOST_SUPPRESSED)
                    .forEach(other -> out.append("\n\tSuppressed: ").append(SafeText.line(headline(other), 200)));
            enclosing = frames;
        }
        return out.toString();
    }

    private static int sharedFrames(StackTraceElement[] frames, StackTraceElement[] enclosing) {
        int shared = 0;
        while (shared < Math.min(frames.length, enclosing.length)
                && frames[frames.length - 1 - shared].equals(enclosing[enclosing.length - 1 - shared])) {
            shared++;
        }
        return shared;
    }
}
