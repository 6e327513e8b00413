/** What operators see through Spring Boot Actuator. */
@NullMarked
package dev.secondwind.actuate;

import org.jspecify.annotations.NullMarked;
