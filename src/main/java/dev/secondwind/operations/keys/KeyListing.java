package dev.secondwind.operations.keys;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.secondwind.BlockedKeyPage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.mask.Secrets;
import dev.secondwind.queue.BlockedKeys;
import dev.secondwind.queue.BlockedKeys.BlockedKey;
import dev.secondwind.queue.CoveredQueue;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What the active instance shows of its blocked keys. No secret leaves it, so a key is released by its ref. */
final class KeyListing {

    private static final int KEY_CHARS = 255;
    private static final int CAUSE_CHARS = 500;
    private static final int REF_BYTES = 12;

    /** Without it, a short secret key could be found from its ref by trying. */
    private static final String SALT = UUID.randomUUID().toString();

    private static final Comparator<BlockedKey> DEEPEST_FIRST = Comparator.comparingLong(BlockedKey::depth)
            .reversed()
            .thenComparingLong(BlockedKey::since)
            .thenComparing(BlockedKey::key);

    private final String queue;
    private final BlockedKeys keys;
    private final Secrets secrets;
    private final boolean secretField;

    KeyListing(CoveredQueue queue, BlockedKeys keys, Secrets secrets) {
        this.queue = queue.name();
        this.keys = keys;
        this.secrets = secrets;
        this.secretField = secrets.isSecret(
                requireNonNull(queue.settings().keyOrder()).key().toString());
    }

    /** @param filter part of a key as it is shown, in any case; empty for all */
    BlockedKeyPage page(String filter, int size) {
        List<BlockedKey> all = keys.list();
        String wanted = filter.toLowerCase(Locale.ROOT);
        List<BlockedKey> matching = wanted.isEmpty()
                ? all
                : all.stream()
                        .filter(key -> masked(key).toLowerCase(Locale.ROOT).contains(wanted))
                        .toList();
        return new BlockedKeyPage(
                queue,
                (long) all.size(),
                all.stream().mapToLong(BlockedKey::depth).sum(),
                (long) matching.size(),
                matching.stream()
                        .sorted(DEEPEST_FIRST)
                        .limit(size)
                        .map(this::entry)
                        .toList(),
                null);
    }

    /** Returns the key as it was, or null if none is in the state that the ref names. */
    BlockedKeyPage.@Nullable Entry release(String ref) {
        MessageDigest digest = sha256();
        for (BlockedKey key : keys.list()) {
            if (ref(digest, key).equals(ref)) {
                return keys.release(key.key(), key.heldFor()) ? entry(key) : null;
            }
        }
        return null;
    }

    String shown(BlockedKey key) {
        return SafeText.line(masked(key), KEY_CHARS);
    }

    private String masked(BlockedKey key) {
        return secretField ? Secrets.MASK : secrets.mask(key.key());
    }

    private BlockedKeyPage.Entry entry(BlockedKey key) {
        boolean waitsForRetry = key.heldFor() == null && key.due() > System.currentTimeMillis();
        String cause = secrets.mask(key.cause());
        return new BlockedKeyPage.Entry(
                shown(key),
                ref(sha256(), key),
                key.depth(),
                Instant.ofEpochMilli(key.since()),
                waitsForRetry ? Instant.ofEpochMilli(key.due()) : null,
                key.heldFor(),
                // An exception often quotes the key with no name in front of it.
                SafeText.line(secretField ? cause.replace(key.key(), Secrets.MASK) : cause, CAUSE_CHARS));
    }

    /** It changes with each failure of the key, and not when more messages join those that wait. */
    private String ref(MessageDigest digest, BlockedKey key) {
        String wait = key.heldFor() == null ? "due " + key.due() : "held " + key.heldFor();
        String state = String.join("\n", SALT, queue, String.valueOf(key.since()), wait, key.key());
        return HexFormat.of().formatHex(digest.digest(state.getBytes(UTF_8)), 0, REF_BYTES);
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
