/** Our headers and the faithful copy of a raw delivery. The only place that knows the stored format. */
@NullMarked
package dev.secondwind.envelope;

import org.jspecify.annotations.NullMarked;
