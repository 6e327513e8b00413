/** Threads, and ways to wait. */
@NullMarked
package dev.secondwind.concurrent;

import org.jspecify.annotations.NullMarked;
