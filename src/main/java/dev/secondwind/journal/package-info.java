/** What happened to each message, kept in a RabbitMQ stream. It puts the packages below it together. */
@NullMarked
package dev.secondwind.journal;

import org.jspecify.annotations.NullMarked;
