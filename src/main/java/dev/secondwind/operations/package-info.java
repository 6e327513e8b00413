/** The implementation of {@link dev.secondwind.DeadLetterOperations}, which puts the packages below it together. */
@NullMarked
package dev.secondwind.operations;

import org.jspecify.annotations.NullMarked;
