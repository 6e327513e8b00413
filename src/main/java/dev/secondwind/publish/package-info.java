/** The pipelined, confirmed publisher, with a channel for each destination. */
@NullMarked
package dev.secondwind.publish;

import org.jspecify.annotations.NullMarked;
