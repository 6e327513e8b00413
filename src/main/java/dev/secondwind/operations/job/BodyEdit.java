package dev.secondwind.operations.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.secondwind.envelope.RawMessage;
import dev.secondwind.mask.SecretRestorer;
import dev.secondwind.mask.Secrets;
import java.util.Locale;
import java.util.regex.Pattern;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** Turns an operator's edit of a masked body into the body to send, in which nothing else has changed. */
final class BodyEdit {

    private static final Pattern JSON_TYPE = Pattern.compile("[^/]+/(x-|[^;]*\\+)?json\\s*(;.*)?");
    private static final boolean HAS_JACKSON =
            ClassUtils.isPresent("tools.jackson.core.json.JsonFactory", BodyEdit.class.getClassLoader());

    private BodyEdit() {}

    /** @throws IllegalArgumentException with the reason, which quotes no value, as it goes into the audit record */
    static byte[] apply(Secrets secrets, RawMessage message, String edited) {
        String original = new String(message.body(), UTF_8);
        SecretRestorer restorer = new SecretRestorer(secrets, original);
        String typed = LineBreaks.restore(edited, restorer.shown());
        String body = restorer.restore(typed);
        if (HAS_JACKSON && isJson(message, original)) {
            // The place is told in the text that the operator has, and not in the one with the secrets.
            Assert.isTrue(
                    JsonSyntax.fault(body) == null,
                    () -> "The message is JSON, and the edited body is not valid JSON: "
                            + requireNonNullElse(
                                    JsonSyntax.fault(typed), "the fault is in a masked value. Type its real value"));
        }
        return body.getBytes(UTF_8);
    }

    /** A RabbitTemplate sends a string of JSON as text/plain. */
    private static boolean isJson(RawMessage message, String body) {
        String type =
                requireNonNullElse(message.properties().getContentType(), "").toLowerCase(Locale.ROOT);
        if (type.contains("json")) {
            return JSON_TYPE.matcher(type).matches();
        }
        return (body.stripLeading().startsWith("{") || body.stripLeading().startsWith("["))
                && JsonSyntax.fault(body) == null;
    }
}
