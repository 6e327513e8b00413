/** Every kind of listener and policy, against a real broker. */
@NullMarked
package dev.secondwind.listeners;

import org.jspecify.annotations.NullMarked;
