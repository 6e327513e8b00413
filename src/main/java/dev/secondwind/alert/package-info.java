/** What happens to a message after it is parked: the error queue and its handlers. */
@NullMarked
package dev.secondwind.alert;

import org.jspecify.annotations.NullMarked;
