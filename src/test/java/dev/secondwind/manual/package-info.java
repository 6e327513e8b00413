/** Checks the manual as a reader sees it: its Java compiles, its configuration binds, and its links lead somewhere. */
@NullMarked
package dev.secondwind.manual;

import org.jspecify.annotations.NullMarked;
