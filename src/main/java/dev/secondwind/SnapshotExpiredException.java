package dev.secondwind;

import java.util.NoSuchElementException;

/** The snapshot that a call names is no longer kept, or not within reach of this instance. Nothing was done. */
public final class SnapshotExpiredException extends NoSuchElementException {

    private static final long serialVersionUID = 1;

    public SnapshotExpiredException(String message) {
        super(message);
    }
}
