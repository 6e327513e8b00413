/** The journal's records, and the bytes in which they are stored. */
@NullMarked
package dev.secondwind.journal.format;

import org.jspecify.annotations.NullMarked;
