/** Which message of which key is next, and where the others wait. It does no I/O, and is used under one lock. */
@NullMarked
package dev.secondwind.ordering.sequence;

import org.jspecify.annotations.NullMarked;
