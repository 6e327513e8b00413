/** Reading a queue without consuming it, and the jobs that replay, discard and import what is in it. */
@NullMarked
package dev.secondwind.operations;

import org.jspecify.annotations.NullMarked;
