/** The listener advice and the ack gate. */
@NullMarked
package dev.secondwind.consume;

import org.jspecify.annotations.NullMarked;
