/** Masks the secrets in whatever is shown to an operator, and puts them back into an edit. */
@NullMarked
package dev.secondwind.mask;

import org.jspecify.annotations.NullMarked;
