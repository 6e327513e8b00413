/** The jobs that move messages: replay, discard, park and run now. */
@NullMarked
package dev.secondwind.operations.job;

import org.jspecify.annotations.NullMarked;
