/** Sends the application's own messages, with confirms, retries and fail-over. */
@NullMarked
package dev.secondwind.send;

import org.jspecify.annotations.NullMarked;
