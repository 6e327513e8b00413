/** Answering questions from the journal: one message, a search, and the state of each group. */
@NullMarked
package dev.secondwind.journal.query;

import org.jspecify.annotations.NullMarked;
