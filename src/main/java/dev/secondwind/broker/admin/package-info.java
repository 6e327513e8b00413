/** Channels for declaring, counting and reading, apart from those that consume and publish. */
@NullMarked
package dev.secondwind.broker.admin;

import org.jspecify.annotations.NullMarked;
