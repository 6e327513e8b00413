package dev.secondwind.ordering.sequence;

/** Where batches wait in the broker. */
public enum SideQueue {
    /** Kept short enough to be in hand, so that a retry is never behind another key's backlog. */
    KEYS,
    /** Whatever does not fit there. It is read only while a key needs something from it. */
    BACKLOG
}
