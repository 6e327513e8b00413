/** Micrometer meters for the queues that we look after. */
@NullMarked
package dev.secondwind.metrics;

import org.jspecify.annotations.NullMarked;
