/** Measures the starter against its peers. A new suite implements {@code Suite} and is listed in {@code Bench}. */
@NullMarked
package dev.secondwind.bench;

import org.jspecify.annotations.NullMarked;
