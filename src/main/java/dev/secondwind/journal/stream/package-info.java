/** The journal's two RabbitMQ streams: declaring them, publishing to them and reading them by offset. */
@NullMarked
package dev.secondwind.journal.stream;

import org.jspecify.annotations.NullMarked;
