/** One reading of a queue, kept so that pages, searches and actions all refer to the same messages. */
@NullMarked
package dev.secondwind.operations.snapshot;

import org.jspecify.annotations.NullMarked;
