/** Help for an application's own tests. */
@NullMarked
package dev.secondwind.test;

import org.jspecify.annotations.NullMarked;
