/** The HTTP face of the dead-letter operations and the console's page, written once for MVC and WebFlux. */
@NullMarked
package dev.secondwind.web;

import org.jspecify.annotations.NullMarked;
