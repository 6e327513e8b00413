/** A message as operators see it, with its secrets masked, and whether it matches a search. */
@NullMarked
package dev.secondwind.operations.search;

import org.jspecify.annotations.NullMarked;
