/** The record of every job: its progress, its cancellation and its end, as all instances see them. */
@NullMarked
package dev.secondwind.operations.audit;

import org.jspecify.annotations.NullMarked;
