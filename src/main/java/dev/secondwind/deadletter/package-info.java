/** What happens to a message after it is parked: the error queue and its handlers. */
@NullMarked
package dev.secondwind.deadletter;

import org.jspecify.annotations.NullMarked;
