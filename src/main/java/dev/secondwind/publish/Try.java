package dev.secondwind.publish;

import org.jspecify.annotations.Nullable;

/** A parcel's state within its lane. */
final class Try {

    final Parcel parcel;

    /** Whether it travels with nothing else in flight, so that a channel error is known to be its own. */
    boolean alone;

    /** Whether it was in flight when the broker closed a channel. */
    boolean suspect;

    boolean returned;
    int refusals;
    int bodyBytes;

    @Nullable
    String messageId;

    Try(Parcel parcel) {
        this.parcel = parcel;
    }
}
