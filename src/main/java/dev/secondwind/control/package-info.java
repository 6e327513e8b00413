/** What instances tell each other through the broker, and pausing a queue on all of them. */
@NullMarked
package dev.secondwind.control;

import org.jspecify.annotations.NullMarked;
