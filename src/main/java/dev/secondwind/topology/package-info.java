/** Names, declarations and their repair. */
@NullMarked
package dev.secondwind.topology;

import org.jspecify.annotations.NullMarked;
