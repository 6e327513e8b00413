/** The secondwind.* properties, and how they become checked settings for each queue. */
@NullMarked
package dev.secondwind.config;

import org.jspecify.annotations.NullMarked;
