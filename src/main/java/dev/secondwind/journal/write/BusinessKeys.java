package dev.secondwind.journal.write;

import dev.secondwind.config.ConsumerCatalog;
import dev.secondwind.config.PropertyChecks;
import dev.secondwind.envelope.BirthStamp;
import dev.secondwind.envelope.KeyLocation;
import dev.secondwind.envelope.RawMessage;
import dev.secondwind.envelope.SafeText;
import dev.secondwind.journal.format.JournalEvent;
import dev.secondwind.mask.Secrets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.env.Environment;

/** Where each queue's messages have their business key. */
public final class BusinessKeys {

    /** @param secret whether its name is one whose values are masked */
    private record KeySource(@Nullable KeyLocation location, boolean secret) {}

    private final Secrets secrets;
    private final boolean producersAreSecret;
    private final KeySource defaults;
    private final Map<String, KeySource> byQueue = new HashMap<>();

    public BusinessKeys(Environment environment, ConsumerCatalog catalog, Secrets secrets) {
        Binder binder = Binder.get(environment);
        this.secrets = secrets;
        this.producersAreSecret = secrets.isSecret("secondwind-business-key");
        this.defaults = location(binder, "secondwind.defaults", new KeySource(null, false));
        catalog.entries()
                .forEach(entry -> byQueue.put(
                        entry.queue(), location(binder, entry.settings().source(), defaults)));
    }

    /** Falls back on the key that the producer set. A secret is not stored, as a reader may not know it for one. */
    @Nullable
    String of(String queue, RawMessage message) {
        KeyLocation location = byQueue.getOrDefault(queue, defaults).location();
        String own = location == null ? null : text(() -> location.read(message));
        String key = own != null ? own : text(() -> KeyLocation.text(BirthStamp.businessKey(message.headers())));
        return key != null && isSecret(queue) ? Secrets.MASK : key;
    }

    @Nullable
    String ofProducer(@Nullable Object value) {
        return value != null && isSecret(null) ? Secrets.MASK : text(() -> KeyLocation.text(value));
    }

    /** @param queue one of this application's; null for any other, and for a send */
    public boolean isSecret(@Nullable String queue) {
        return producersAreSecret
                || (queue != null && byQueue.getOrDefault(queue, defaults).secret());
    }

    /** A key that cannot be read is no key. */
    private static @Nullable String text(Supplier<@Nullable String> key) {
        try {
            String text = key.get();
            return text == null ? null : SafeText.line(text, JournalEvent.MAX_BUSINESS_KEY_CHARS);
        } catch (IllegalArgumentException unreadable) {
            return null;
        }
    }

    private KeySource location(Binder binder, String prefix, KeySource otherwise) {
        String property = prefix + ".business-key";
        String typed = binder.bind(ConfigurationPropertyName.adapt(property, '.'), Bindable.of(String.class))
                .orElse(null);
        if (typed == null) {
            return otherwise;
        }
        boolean secret = Stream.of(typed.split("/")).anyMatch(secrets::isSecret);
        if (secret) {
            LogFactory.getLog(BusinessKeys.class)
                    .warn(
                            "%s names '%s', whose values are masked as secrets, so the journal finds no message by it. Name another field"
                                    .formatted(property, typed));
        }
        return new KeySource(PropertyChecks.value(property, typed, KeyLocation::new), secret);
    }
}
