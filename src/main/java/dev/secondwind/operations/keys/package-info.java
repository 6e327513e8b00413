/** The blocked keys of {@code ordered-by} queues: showing and releasing them from any instance, and ending holds. */
@NullMarked
package dev.secondwind.operations.keys;

import org.jspecify.annotations.NullMarked;
