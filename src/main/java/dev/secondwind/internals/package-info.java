/** The one place that reads what Spring and the RabbitMQ client keep private. */
@NullMarked
package dev.secondwind.internals;

import org.jspecify.annotations.NullMarked;
