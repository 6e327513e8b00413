/** Consuming an {@code ordered-by} queue: its channels and side queues, and feeding the container's consumers. */
@NullMarked
package dev.secondwind.ordering;

import org.jspecify.annotations.NullMarked;
