/** Reading a queue's messages without consuming them, one browser at a time across all instances. */
@NullMarked
package dev.secondwind.operations.browse;

import org.jspecify.annotations.NullMarked;
