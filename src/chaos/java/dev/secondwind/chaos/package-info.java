/** A fault run on a three-node cluster, and the checker of its records. */
@NullMarked
package dev.secondwind.chaos;

import org.jspecify.annotations.NullMarked;
