/** The console as a program of its own. */
@NullMarked
package dev.secondwind.console;

import org.jspecify.annotations.NullMarked;
