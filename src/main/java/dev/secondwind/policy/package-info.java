/** The pure decision: given an attempt and its failure, retry after a delay, dead-letter or discard. No I/O. */
@NullMarked
package dev.secondwind.policy;

import org.jspecify.annotations.NullMarked;
