/** Calling the listener for one attempt. */
@NullMarked
package dev.secondwind.listener;

import org.jspecify.annotations.NullMarked;
