/** How many messages a consumer has in hand: its window, and its pauses. */
@NullMarked
package dev.secondwind.flow;

import org.jspecify.annotations.NullMarked;
