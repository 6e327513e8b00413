/** A delivery's states, and when the broker hears that it is settled. */
@NullMarked
package dev.secondwind.ack;

import org.jspecify.annotations.NullMarked;
