package dev.secondwind.journal.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.secondwind.GroupReport;
import dev.secondwind.MessageJournal.Page;
import dev.secondwind.MessageJournal.Search;
import dev.secondwind.MessageTrace;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.journal.stream.JournalStreams;
import dev.secondwind.mask.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpException;
import org.springframework.util.Assert;

/** Checks each question to the journal, and answers a few at a time. */
public final class JournalQueries {

    private static final int LARGEST_PAGE = 1_000;
    private static final Pattern PADDING = Pattern.compile("^[\\s\\h]++|(?<![\\s\\h])[\\s\\h]++$");
    private static final Instant LATEST = Instant.parse("9999-12-31T23:59:59Z");
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    private final JournalStreams streams;
    private final Supplier<List<String>> flush;
    private final EventMasker masker;
    private final QueueOverview overview;

    /** Each question holds up to a prefetch of records. */
    private final Semaphore questions = new Semaphore(3, true);

    /** @param flush writes this instance's waiting events, and returns warnings about those that it could not */
    public JournalQueries(
            JournalStreams streams, Supplier<List<String>> flush, EventMasker masker, QueueOverview overview) {
        this.streams = streams;
        this.flush = flush;
        this.masker = masker;
        this.overview = overview;
    }

    public MessageTrace find(String id) {
        Set<String> spellings = spellings("id", id);
        String bare = bare(id);
        Assert.isTrue(bare.getBytes(UTF_8).length <= 255, "id must be at most 255 bytes");
        return ask(reader -> {
            MessageTrace exact = spellings.size() > 1 ? MessageLookup.find(reader, id) : null;
            return exact != null && exact.message() != null ? exact : MessageLookup.find(reader, bare);
        });
    }

    public Page search(Search search) {
        String key = search.businessKey();
        String topic = search.topic();
        Assert.isTrue(
                key != null || topic != null || search.from() != null || search.to() != null,
                "businessKey or topic is required, or a time in from or to");
        Set<String> keys = key == null ? Set.of() : spellings("businessKey", key);
        Assert.isTrue(
                key == null
                        || (!key.contains(Secrets.MASK)
                                && key.equals(masker.secrets().mask(key))),
                "businessKey must not hold a secret, as no search matches a masked value. Search by id or topic");
        // The empty topic is the default exchange.
        Set<String> topics = topic == null ? Set.of() : topic.isEmpty() ? Set.of(topic) : spellings("topic", topic);
        Assert.isTrue(search.size() >= 1 && search.size() <= LARGEST_PAGE, "size must be from 1 to " + LARGEST_PAGE);
        requireTime("from", search.from());
        requireTime("to", search.to());
        Assert.isTrue(
                search.from() == null || search.to() == null || search.from().isBefore(search.to()),
                "from must be before to");
        return ask(new MessageSearch(search, keys, topics)::read);
    }

    public List<GroupReport> groups() {
        return ask(GroupReports::report);
    }

    private <T> T ask(Function<JournalReader, T> question) {
        try {
            if (!questions.tryAcquire(LONGEST_WAIT.toNanos(), NANOSECONDS)) {
                throw new AmqpException("The journal is busy with other questions");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AmqpException("Interrupted while waiting to read the journal", e);
        }
        try (JournalReader reader = new JournalReader(streams.readConnection(), flush.get(), masker, overview)) {
            return question.apply(reader);
        } finally {
            questions.release();
        }
    }

    /** A pasted name often has white space around it, and now and then a stored one has too. */
    private static Set<String> spellings(String parameter, String typed) {
        String bare = bare(typed);
        Assert.isTrue(!bare.isEmpty(), parameter + " must not be blank");
        Assert.isTrue(
                bare.equals(SafeText.line(bare, JournalEvent.MAX_BUSINESS_KEY_CHARS)),
                "%s must be at most %d characters, none of them a control character"
                        .formatted(parameter, JournalEvent.MAX_BUSINESS_KEY_CHARS));
        return Set.copyOf(List.of(typed, bare));
    }

    private static String bare(String typed) {
        return PADDING.matcher(typed).replaceAll("");
    }

    private static void requireTime(String parameter, @Nullable Instant time) {
        Assert.isTrue(
                time == null || (!time.isBefore(Instant.EPOCH) && !time.isAfter(LATEST)),
                parameter + " must be in the years 1970 to 9999");
    }
}
