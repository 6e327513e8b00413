/** The API that applications use. Every other package is internal and may change in any release. */
@NullMarked
package dev.secondwind;

import org.jspecify.annotations.NullMarked;
