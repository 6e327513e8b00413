package dev.secondwind.publish;

import org.jspecify.annotations.Nullable;

/** A request's state in its {@link DestinationPublisher}. */
final class PendingPublish {

    final PublishRequest request;

    /** Whether it is sent with nothing else in flight, so that a channel error is known to be its own. */
    boolean alone;

    /** Whether it was in flight when the broker closed a channel. */
    boolean suspect;

    boolean returned;
    int refusals;
    int bodyBytes;

    @Nullable
    String messageId;

    PendingPublish(PublishRequest request) {
        this.request = request;
    }
}
