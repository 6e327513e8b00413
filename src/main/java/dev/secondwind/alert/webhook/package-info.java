/** Alerts about dead letters, grouped and posted to a URL. */
@NullMarked
package dev.secondwind.alert.webhook;

import org.jspecify.annotations.NullMarked;
