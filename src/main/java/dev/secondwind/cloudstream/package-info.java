/** Attaching to Spring Cloud Stream's bindings on the Rabbit binder. */
@NullMarked
package dev.secondwind.cloudstream;

import org.jspecify.annotations.NullMarked;
