/** What happened to each message, kept in a RabbitMQ stream. */
@NullMarked
package dev.secondwind.journal;

import org.jspecify.annotations.NullMarked;
