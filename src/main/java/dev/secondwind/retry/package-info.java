/** What a failure means, and the copies that follow from it. */
@NullMarked
package dev.secondwind.retry;

import org.jspecify.annotations.NullMarked;
