/** Turning what senders, consumers and operators do into events, and appending those to the journal. */
@NullMarked
package dev.secondwind.journal.write;

import org.jspecify.annotations.NullMarked;
