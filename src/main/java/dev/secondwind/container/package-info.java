/** Attaching to Spring's listener containers, and declaring for their queues. */
@NullMarked
package dev.secondwind.container;

import org.jspecify.annotations.NullMarked;
