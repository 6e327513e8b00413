/** Attaching to Spring Cloud Stream's bindings on the Rabbit binder. */
@NullMarked
package dev.secondwind.stream;

import org.jspecify.annotations.NullMarked;
