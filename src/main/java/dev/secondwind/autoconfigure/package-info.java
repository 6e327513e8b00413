/** Properties and wiring. */
@NullMarked
package dev.secondwind.autoconfigure;

import org.jspecify.annotations.NullMarked;
