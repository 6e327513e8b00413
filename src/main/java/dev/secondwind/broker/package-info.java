/** What we keep for each connection factory: its topology, its publisher and their threads. */
@NullMarked
package dev.secondwind.broker;

import org.jspecify.annotations.NullMarked;
