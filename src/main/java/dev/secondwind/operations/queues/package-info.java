/** Which queues operators may reach, how full they are, and whether they can be browsed without harm. */
@NullMarked
package dev.secondwind.operations.queues;

import org.jspecify.annotations.NullMarked;
