/** What is known about a queue whose failures we handle, and who hears of its messages. */
@NullMarked
package dev.secondwind.queue;

import org.jspecify.annotations.NullMarked;
